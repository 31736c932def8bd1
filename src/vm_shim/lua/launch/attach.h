#pragma once

#define VMPROF_EXPORT __attribute__((visibility("default")))

typedef struct lua_State lua_State;

// Hands a state of the given Lua (see library.h) to the shim, if this is a process to profile.
// Never raises, and keeps errno.
void vmprof_attach_state(void* lua, lua_State* L);
