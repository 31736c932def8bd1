# vm.c is the embedding guide's program, which the test adds.
cmake_minimum_required(VERSION 3.16)
project(consumer C)
find_package(vmprof 1.0 REQUIRED)
find_package(Lua 5.4 REQUIRED)

foreach(suffix "" -static)
  add_executable(vm${suffix} vm.c)
  target_link_libraries(vm${suffix} vmprof::vmprof${suffix})
  add_executable(lua_host${suffix} lua_host.c)
  target_include_directories(lua_host${suffix} PRIVATE ${LUA_INCLUDE_DIR})
  target_link_libraries(lua_host${suffix} vmprof::vmprof-lua${suffix} ${LUA_LIBRARIES})
endforeach()
