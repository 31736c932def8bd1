"""A profile with round numbers: a second of CPU, and 4 MiB allocated."""

from invented_profile import BUILTIN, COLLECTOR, MACHINE, At, Function

MS, MIB = 10**6, 2**20
TYPES = [("cpu", "nanoseconds"), ("alloc_space", "bytes")]

main = Function("main chunk", "game.lua")
step = Function("step", "game.lua", 10)
advance = Function("advance", "physics.lua", 60)
walk = Function("walk", "tree.lua", 1)

runs_step = At(main, 30, "step()", 5, "CALL")
runs_walk = At(main, 31, "walk(root)", 8, "CALL")
advances = At(step, 11, "advance(dt)", 3, "CALL")
logs = At(step, 12, "log(string.format('%d', n))", 7, "CALL")
multiplies = At(advance, 62, "local mag = dt * a.x", 9, "MUL")
reads = At(advance, 62, "local mag = dt * a.x", 8, "GETFIELD")
builds = At(advance, 65, "return {mag}", 12, "NEWTABLE")
recurses = At(walk, 3, "walk(node.left)", 6, "CALL")
visits = At(walk, 2, "count = count + 1", 2, "ADDI")
formats = At(Function("string.format", kind=BUILTIN))
prints = At(Function("vsnprintf", "libc.so.6", kind=MACHINE))
collects = At(Function("[gc]", kind=COLLECTOR))

MAIN, LOADER = {"thread": "main"}, {"thread": "loader"}
GAME = [
    ([runs_step, advances, multiplies], [300 * MS, 0], MAIN),
    ([runs_step, advances, reads], [100 * MS, 0], MAIN),
    ([runs_step, advances, builds], [0, 3 * MIB], MAIN),
    ([runs_step, advances, builds, collects], [100 * MS, 0], MAIN),
    ([runs_step, logs, formats], [50 * MS, 1 * MIB], MAIN),
    ([runs_step, logs, formats, prints], [200 * MS, 0], MAIN),
    ([runs_walk, recurses, recurses, visits], [250 * MS, 0], LOADER),
]
