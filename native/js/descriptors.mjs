// The guest's table of open files, and the calls that describe or close them.
import fs from 'node:fs';

import { Refusal } from './abi.mjs';

/**
 * @typedef {object} Descriptor
 * @property {number} fd the host's own
 * @property {number} flags as the guest gave them
 * @property {bigint} rights
 * @property {number} [position] of a regular file, since JavaScript has no `lseek`; streams have none
 * @property {string} [folder] the host's path, if this is a folder
 * @property {Buffer} [preopen] the guest's name for a folder from the command line
 * @property {Buffer[]} [listing] a folder's entries, as of the start of the current reading
 */

export const RIGHTS = Object.freeze({ read: 1n << 1n, write: 1n << 6n, seekAndTell: 0x24n, all: (1n << 30n) - 1n });
export const APPEND = 1;

/**
 * @param {fs.BigIntStats} stats
 * @returns {number} WASI's number for the kind of file
 */
export function fileType(stats) {
  const { S_IFMT, S_IFBLK, S_IFCHR, S_IFDIR, S_IFREG, S_IFLNK } = fs.constants;
  return { [S_IFBLK]: 1, [S_IFCHR]: 2, [S_IFDIR]: 3, [S_IFREG]: 4, [S_IFLNK]: 7 }[Number(stats.mode) & S_IFMT] ?? 0;
}

/**
 * @param {import('./abi.mjs').Memory} memory
 * @param {number} address
 * @param {fs.BigIntStats} stats
 */
export function storeStats(memory, address, stats) {
  const { dev, ino, nlink, size, atimeNs, mtimeNs, ctimeNs } = stats;
  const record = memory.record(address, 64);
  [dev, ino, BigInt(fileType(stats)), nlink, size, atimeNs, mtimeNs, ctimeNs].forEach((field, i) => {
    record.setBigUint64(8 * i, field, true);
  });
}

export class Descriptors {
  /** @type {(Descriptor | undefined)[]} */
  #open = [RIGHTS.write, RIGHTS.read, RIGHTS.read].map((lacks, fd) => {
    return { fd, flags: 0, rights: RIGHTS.all & ~lacks & ~RIGHTS.seekAndTell };
  });

  /**
   * Shows the host's folder to the guest.
   * @param {string} host
   * @param {string} guest
   */
  preopen(host, guest) {
    const folder = fs.realpathSync(host);
    const fd = fs.openSync(folder, fs.constants.O_RDONLY | fs.constants.O_DIRECTORY);
    this.add({ fd, flags: 0, rights: RIGHTS.all, folder, preopen: Buffer.from(guest) });
  }

  /**
   * @param {Descriptor} descriptor
   * @returns {number} the guest's number for it
   */
  add(descriptor) {
    const free = this.#open.indexOf(undefined);
    const number = free < 0 ? this.#open.length : free;
    this.#open[number] = descriptor;
    return number;
  }

  /** @param {number} number */
  get(number) {
    const descriptor = this.#open[number];
    if (descriptor === undefined) {
      throw new Refusal('EBADF');
    }
    return descriptor;
  }

  /** @param {number} number */
  close(number) {
    const { fd } = this.get(number);
    this.#open[number] = undefined;
    // The host keeps its standard streams, to report a trap.
    if (fd > 2) {
      fs.closeSync(fd);
    }
  }
}

/**
 * @param {import('./abi.mjs').Memory} memory
 * @param {Descriptors} table
 * @returns {import('./abi.mjs').Calls}
 */
export function descriptorCalls(memory, table) {
  /** @param {number} number */
  function preopenName(number) {
    const { preopen } = table.get(number);
    if (preopen === undefined) {
      throw new Refusal('EBADF');
    }
    return preopen;
  }

  return {
    fd_close(number) {
      table.close(number);
    },

    fd_fdstat_get(number, result) {
      const { fd, flags, rights, folder } = table.get(number);
      const record = memory.record(result, 24);
      record.setUint8(0, fileType(fs.fstatSync(fd, { bigint: true })));
      record.setUint16(2, flags, true);
      record.setBigUint64(8, rights, true);
      record.setBigUint64(16, folder === undefined ? 0n : RIGHTS.all, true);
    },

    fd_filestat_get(number, result) {
      storeStats(memory, result, fs.fstatSync(table.get(number).fd, { bigint: true }));
    },

    fd_prestat_get(number, result) {
      const { length } = preopenName(number);
      memory.record(result, 8).setUint32(4, length, true);
    },

    fd_prestat_dir_name(number, address, room) {
      const name = preopenName(number);
      if (name.length > room) {
        throw new Refusal('ENAMETOOLONG');
      }
      memory.bytes(address, name.length).set(name);
    },
  };
}
