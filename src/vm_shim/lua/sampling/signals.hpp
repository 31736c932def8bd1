// The one signal that the shim uses, and the two ways in which it is raised.
#pragma once

#include <csignal>

#include "vm_shim/lua/states/records.hpp"

namespace vmprof::lua {

// The handler. It is in interruption.cpp.
void on_signal(int signal, siginfo_t* info, void* context);

// Takes a signal that the host neither handles nor, on this thread, blocks.
void choose_signal();

// On the thread itself: notices that it blocks the signal, or has stopped doing so.
void check_signal_mask(Thread& thread, bool is_new = false);

// The rest is for the sampler.

// Sets the thread's next tick, unless one is due. False if the thread cannot be signalled.
bool keep_ticking(Thread& thread, std::int64_t now);
void stop_ticking(Thread& thread);

// Signals the thread, unless it has had an event since it had `events`.
bool signal_unless_event(Thread& thread, std::uint64_t events);

}  // namespace vmprof::lua
