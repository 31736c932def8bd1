// How `vmprof run` reaches a VM somewhere among a command's processes.
//
// 1. It leaves a watcher behind, sets the variables below and becomes the command.
// 2. Every process loads a preload library, which does nothing until a VM appears.
// 3. That process connects to the watcher and sends one packet: the key alone, as a claim. The
//    watcher answers one claim and exits, so every later one is refused by the kernel.
// 4. A process whose VM cannot be profiled sends the key and a sentence instead. The watcher prints
//    the first such sentence, answers, and goes on waiting.
// 5. If the command ends unclaimed and unexplained, the watcher says that no VM appeared.
#pragma once

// The variables all begin with this, and are removed together.
#define VMPROF_LAUNCH_PREFIX "VMPROF_LAUNCH_"

// The profiler's flags.
#define VMPROF_LAUNCH_FLAGS VMPROF_LAUNCH_PREFIX "FLAGS"
// If set, every process is profiled, whether or not its claim is answered.
#define VMPROF_LAUNCH_EVERY_PROCESS VMPROF_LAUNCH_PREFIX "EVERY_PROCESS"
// The name of the watcher's abstract SOCK_SEQPACKET socket, without the leading zero byte.
#define VMPROF_LAUNCH_WATCHER VMPROF_LAUNCH_PREFIX "WATCHER"
// Any user can connect to an abstract socket; only the command's processes know this.
#define VMPROF_LAUNCH_KEY VMPROF_LAUNCH_PREFIX "KEY"
// Followed by the name of a variable that is a list: the entry that was appended to it.
#define VMPROF_LAUNCH_ADDED_TO VMPROF_LAUNCH_PREFIX "ADDED_TO_"

#define VMPROF_LAUNCH_MAX_PACKET 512
