//! A small program in a language other than C: counts primes with a sieve, and prints the result.
const std = @import("std");

/// Enough work to outlast a start-up, since a command has no slowdown otherwise.
const limit = 10_000_000;

pub fn main(init: std.process.Init) !void {
    const composite = try init.gpa.alloc(bool, limit);
    defer init.gpa.free(composite);
    @memset(composite, false);

    var count: u32 = 0;
    var sum: u64 = 0;
    for (2..limit) |number| {
        if (composite[number]) continue;
        count += 1;
        sum += number;
        var multiple = 2 * number;
        while (multiple < limit) : (multiple += number) composite[multiple] = true;
    }

    var buffer: [128]u8 = undefined;
    var stdout = std.Io.File.stdout().writerStreaming(init.io, &buffer);
    try stdout.interface.print("{d} primes below {d}, with the sum {d}\n", .{ count, limit, sum });
    try stdout.interface.flush();
}
