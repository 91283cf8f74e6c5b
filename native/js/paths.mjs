// The calls that work on names in a folder.
import fs from 'node:fs';

import { APPEND, RIGHTS, fileType, storeStats } from './descriptors.mjs';
import { folderOf, resolve } from './sandbox.mjs';

const { O_RDONLY, O_WRONLY, O_RDWR, O_CREAT, O_DIRECTORY, O_EXCL, O_TRUNC, O_APPEND, O_SYNC, O_NOFOLLOW } = fs.constants;
const FOLLOW = 1;
const ANY_SYNC = 2 | 8 | 16;
/** By their bit in WASI's `oflags`. */
const OPEN_FLAGS = [O_CREAT, O_DIRECTORY, O_EXCL, O_TRUNC];
const ENTRY_BYTES = 24;

/**
 * @param {number} openFlags
 * @param {bigint} rights
 * @param {number} flags
 */
function hostFlags(openFlags, rights, flags) {
  const how = OPEN_FLAGS.reduce((all, flag, bit) => (openFlags & (1 << bit) ? all | flag : all), O_NOFOLLOW);
  const writes = rights & RIGHTS.write && !(how & O_DIRECTORY);
  const access = !writes ? O_RDONLY : rights & RIGHTS.read ? O_RDWR : O_WRONLY;
  return how | access | (flags & APPEND ? O_APPEND : 0) | (flags & ANY_SYNC ? O_SYNC : 0);
}

/**
 * A folder's entries as the guest reads them. The cookie of each is its index.
 * @param {string} folder
 */
function list(folder) {
  /** @type {Buffer[]} */
  const entries = [];
  for (const name of ['.', '..', ...fs.readdirSync(folder)]) {
    // The parent may be outside the sandbox, so nothing is told about it.
    const stats = fs.lstatSync(`${folder}/${name === '..' ? '.' : name}`, { bigint: true, throwIfNoEntry: false });
    if (stats !== undefined) {
      const entry = Buffer.concat([Buffer.alloc(ENTRY_BYTES), Buffer.from(name)]);
      const head = new DataView(entry.buffer, entry.byteOffset, ENTRY_BYTES);
      head.setBigUint64(0, BigInt(entries.length + 1), true);
      head.setBigUint64(8, stats.ino, true);
      head.setUint32(16, entry.length - ENTRY_BYTES, true);
      head.setUint8(20, fileType(stats));
      entries.push(entry);
    }
  }
  return entries;
}

/**
 * @param {import('./abi.mjs').Memory} memory
 * @param {import('./descriptors.mjs').Descriptors} table
 * @returns {import('./abi.mjs').Calls}
 */
export function pathCalls(memory, table) {
  /**
   * @param {number} start
   * @param {number} address
   * @param {number} length
   * @param {number} [lookup]
   */
  function hostPath(start, address, length, lookup = 0) {
    return resolve(table.get(start), memory.path(address, length), (lookup & FOLLOW) !== 0);
  }

  return {
    path_open(start, lookup, address, length, openFlags, rights, _inherited, flags, result) {
      const how = hostFlags(openFlags, rights, flags);
      // Creating exclusively must fail on a link, even one that leads nowhere.
      const path = hostPath(start, address, length, how & O_EXCL ? 0 : lookup);
      const number = memory.view(result, 4);
      const fd = fs.openSync(path, how, 0o666);
      const stats = fs.fstatSync(fd);
      const [position, folder] = [stats.isFile() ? 0 : undefined, stats.isDirectory() ? path : undefined];
      number.setUint32(0, table.add({ fd, flags, rights: rights & RIGHTS.all, position, folder }), true);
    },

    path_filestat_get(start, lookup, address, length, result) {
      storeStats(memory, result, fs.lstatSync(hostPath(start, address, length, lookup), { bigint: true }));
    },

    path_create_directory(start, address, length) {
      fs.mkdirSync(hostPath(start, address, length));
    },

    path_remove_directory(start, address, length) {
      fs.rmdirSync(hostPath(start, address, length));
    },

    path_unlink_file(start, address, length) {
      fs.unlinkSync(hostPath(start, address, length));
    },

    path_rename(start, address, length, newStart, newAddress, newLength) {
      fs.renameSync(hostPath(start, address, length), hostPath(newStart, newAddress, newLength));
    },

    fd_readdir(number, address, room, cookie, result) {
      const descriptor = table.get(number);
      if (cookie === 0n || descriptor.listing === undefined) {
        descriptor.listing = list(folderOf(descriptor));
      }
      const target = memory.bytes(address, room);
      let used = 0;
      for (let i = Number(BigInt.asUintN(64, cookie)); i < descriptor.listing.length && used < room; i++) {
        // The last entry is cut short: a full buffer is how the guest learns that there is more.
        const part = descriptor.listing[i].subarray(0, room - used);
        target.set(part, used);
        used += part.length;
      }
      memory.setU32(result, used);
    },
  };
}
