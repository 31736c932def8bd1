# The host supplies Lua itself, so only its headers are used here.
lua_headers = lua_dep.partial_dependency(compile_args: true, includes: true)

lua_shim_objects = static_library(
  'vmprof-lua-objects',
  'attach.cpp',
  'module.cpp',
  'naming/call_site_name.cpp',
  'naming/definition_name.cpp',
  'naming/describe.cpp',
  'naming/library_name.cpp',
  'sampling/chain.cpp',
  'sampling/collector.cpp',
  'sampling/guard.cpp',
  'sampling/interruption.cpp',
  'sampling/round.cpp',
  'sampling/signals.cpp',
  'states/allocator.cpp',
  'states/coroutine_set.cpp',
  'states/records.cpp',
  'states/world.cpp',
  'vm/calibration.cpp',
  'vm/memory.cpp',
  'vm/objects.cpp',
  'vm/running_instruction.cpp',
  include_directories: [public_headers, private_headers],
  dependencies: lua_headers,
  gnu_symbol_visibility: 'inlineshidden',
  pic: true,
)

lua_shim_lib = shared_library(
  'vmprof-lua',
  link_whole: lua_shim_objects,
  dependencies: [vmprof_dep, dependency('threads')],
  link_args: library_link_args,
  override_options: ['b_lundef=false'],
  version: meson.project_version(),
  install: true,
  install_rpath: '$ORIGIN',
)
vmprof_lua_dep = declare_dependency(link_with: lua_shim_lib, dependencies: vmprof_dep)

lua_module = shared_module(
  'vmprof',
  'require.c',
  name_prefix: '',
  dependencies: vmprof_lua_dep,
  install: true,
  install_dir: get_option('libdir') / 'lua/5.4',
  install_rpath: '$ORIGIN/../..',
)

subdir('launch')
