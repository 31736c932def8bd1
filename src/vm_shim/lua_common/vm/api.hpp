// Lua's public functions. The shim includes Lua through this file.
//
// Inside the shim's namespace, each function's name is that of a pointer to it, so Lua's macros go
// through the pointers too. They begin as weak references: a Lua of another version can then load
// the shim and be told so. use_library() points them at one Lua, which need not be the process's
// first, nor in its global scope.
#pragma once

#include <atomic>
#include <lua.hpp>

#include "vm_shim/common/address.hpp"

// clang-format off
#define VMPROF_LUA_FUNCTIONS_OF_ALL(ROW)                                                          \
  ROW(lua_checkstack) ROW(lua_close) ROW(lua_createtable) ROW(lua_error) ROW(lua_gc)              \
  ROW(lua_getallocf) ROW(lua_getfield) ROW(lua_gethook) ROW(lua_gethookcount)                     \
  ROW(lua_gethookmask) ROW(lua_getinfo) ROW(lua_getstack) ROW(lua_gettop) ROW(lua_newstate)       \
  ROW(lua_newthread) ROW(lua_pushboolean) ROW(lua_pushcclosure) ROW(lua_pushlightuserdata)        \
  ROW(lua_pushinteger)                                                                            \
  ROW(lua_pushlstring) ROW(lua_pushnil) ROW(lua_pushstring) ROW(lua_pushthread)                   \
  ROW(lua_pushvalue) ROW(lua_rawget) ROW(lua_rawgeti) ROW(lua_rawset) ROW(lua_rawseti)            \
  ROW(lua_resume) ROW(lua_setallocf) ROW(lua_setfield) ROW(lua_sethook) ROW(lua_setmetatable)     \
  ROW(lua_settop) ROW(lua_toboolean) ROW(lua_tocfunction) ROW(lua_tolstring) ROW(lua_topointer)   \
  ROW(lua_tothread) ROW(lua_touserdata) ROW(lua_type) ROW(lua_xmove) ROW(luaL_argerror)           \
  ROW(luaL_callmeta) ROW(luaL_checklstring) ROW(luaL_checkoption) ROW(luaL_checkstack)            \
  ROW(luaL_checktype) ROW(luaL_checkudata) ROW(luaL_error) ROW(luaL_newmetatable)                 \
  ROW(luaL_newstate) ROW(luaL_optlstring) ROW(luaopen_base) ROW(luaopen_debug) ROW(luaopen_io)    \
  ROW(luaopen_math) ROW(luaopen_os) ROW(luaopen_package) ROW(luaopen_string) ROW(luaopen_table)

#define VMPROF_LUA_FUNCTIONS_TO_5_2(ROW) \
  ROW(lua_insert) ROW(lua_remove) ROW(lua_replace) ROW(lua_newuserdata)

#define VMPROF_LUA_FUNCTIONS_FROM_5_2(ROW)                                                    \
  ROW(lua_absindex) ROW(lua_callk) ROW(lua_pcallk) ROW(lua_rawgetp) ROW(lua_rawsetp)          \
  ROW(lua_version) ROW(luaL_getsubtable) ROW(luaL_loadbufferx) ROW(luaL_requiref)             \
  ROW(luaL_tolstring) ROW(luaopen_coroutine)

#define VMPROF_LUA_FUNCTIONS_FROM_5_3(ROW) \
  VMPROF_LUA_FUNCTIONS_FROM_5_2(ROW) ROW(lua_copy) ROW(lua_rotate) ROW(luaopen_utf8)

#define VMPROF_LUA_FUNCTIONS_OF_5_1(ROW)                                                       \
  VMPROF_LUA_FUNCTIONS_TO_5_2(ROW) ROW(lua_call) ROW(lua_cpcall) ROW(lua_getfenv)              \
  ROW(lua_pcall) ROW(lua_pushfstring) ROW(lua_setfenv) ROW(lua_typename) ROW(luaL_findtable)   \
  ROW(luaL_loadbuffer)

#if defined(LUAJIT_VERSION)
#define VMPROF_LUA_FUNCTIONS_OF_THIS(ROW)                                                 \
  VMPROF_LUA_FUNCTIONS_OF_5_1(ROW) ROW(lua_atpanic) ROW(lua_tointeger) ROW(luaJIT_setmode) \
  ROW(luaL_openlibs)
#elif LUA_VERSION_NUM == 501
#define VMPROF_LUA_FUNCTIONS_OF_THIS(ROW) VMPROF_LUA_FUNCTIONS_OF_5_1(ROW)
#elif LUA_VERSION_NUM == 502
#define VMPROF_LUA_FUNCTIONS_OF_THIS(ROW)                                                \
  VMPROF_LUA_FUNCTIONS_TO_5_2(ROW) VMPROF_LUA_FUNCTIONS_FROM_5_2(ROW) ROW(lua_getctx)    \
  ROW(lua_getuservalue) ROW(lua_setuservalue)
#elif LUA_VERSION_NUM == 503
#define VMPROF_LUA_FUNCTIONS_OF_THIS(ROW) \
  VMPROF_LUA_FUNCTIONS_FROM_5_3(ROW) ROW(lua_getuservalue) ROW(lua_newuserdata) ROW(lua_setuservalue)
#elif LUA_VERSION_NUM == 504 || LUA_VERSION_NUM == 505
#define VMPROF_LUA_FUNCTIONS_OF_THIS(ROW)                                           \
  VMPROF_LUA_FUNCTIONS_FROM_5_3(ROW) ROW(lua_getiuservalue) ROW(lua_newuserdatauv)  \
  ROW(lua_setiuservalue) ROW(lua_toclose)
#else
#error "The shim knows Lua 5.1 to 5.5"
#endif
// clang-format on

#define VMPROF_LUA_FUNCTIONS(ROW) VMPROF_LUA_FUNCTIONS_OF_ALL(ROW) VMPROF_LUA_FUNCTIONS_OF_THIS(ROW)

#define VMPROF_PRAGMA(text) _Pragma(#text)
#define VMPROF_WEAKEN(name) VMPROF_PRAGMA(weak name)
VMPROF_LUA_FUNCTIONS(VMPROF_WEAKEN)

namespace vmprof::lua {

using namespace shim;

// Clang refuses to call a std::atomic, which has two conversions to its pointer.
template <typename Function>
class Entry {
 public:
  constexpr explicit Entry(Function function) noexcept : function_(function) {}
  operator Function() const { return function_; }
  [[nodiscard]] Function load() const { return function_; }
  void store(Function function) { function_ = function; }

 private:
  std::atomic<Function> function_;
};

// A host may have left out any of the standard libraries, and luaL_newstate.
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define VMPROF_POINTER(name) inline constinit Entry<decltype(&::name)> name{&::name};
VMPROF_LUA_FUNCTIONS(VMPROF_POINTER)

inline constexpr int minor_version = LUA_VERSION_NUM % 100;
#ifdef LUAJIT_VERSION
inline constexpr bool is_luajit = true;
#else
inline constexpr bool is_luajit = false;
#endif

// These throw an error that says why the Lua is not one for this shim.

// Points the functions at those of a library from dlopen.
void use_library(void* library);
// Until it has returned, no other function of Lua's may be called.
void confirm_version(lua_State* L);

}  // namespace vmprof::lua
