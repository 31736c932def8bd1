lua_shim_sources = lua_common_sources + files(
  'sampling/allocation.cpp',
  'sampling/chain.cpp',
  'sampling/collector.cpp',
  'sampling/guard.cpp',
  'sampling/heap_walks.cpp',
  'sampling/interruption.cpp',
  'sampling/round.cpp',
  'sampling/signals.cpp',
  'sampling/watching.cpp',
  'shim.cpp',
  'states/allocator.cpp',
  'states/allocator_events.cpp',
  'states/coroutine_set.cpp',
  'states/debug_library.cpp',
  'states/liveness.cpp',
  'states/records.cpp',
  'states/release.cpp',
  'states/slot_pool.cpp',
  'states/world.cpp',
  'states/wrappers.cpp',
  'vm/calibration.cpp',
  'vm/call_site_name.cpp',
  'vm/linkage.cpp',
  'vm/new_objects.cpp',
  'vm/objects.cpp',
  'vm/references.cpp',
  'vm/running_instruction.cpp',
)

# Lua looks in the system's own library folder under /usr, and in plain lib everywhere else.
lua_modules_dir = (get_option('prefix') == '/usr' ? get_option('libdir') : 'lib') / 'lua'
lua_module_to_prefix = '$ORIGIN/..'
foreach folder : lua_modules_dir.split('/')
  lua_module_to_prefix += '/..'
endforeach

lua_shims = {}
lua_modules = []
foreach version, lua : luas
  suffix = lua_suffixes[version]
  # LuaJIT looks for modules where Lua 5.1 does, whose module then hands over to LuaJIT's.
  module_dir = lua_modules_dir / (version == 'jit' ? '5.1' : version)
  # The host supplies Lua itself, so only its headers are used here.
  headers = lua.partial_dependency(compile_args: true, includes: true)
  objects = static_library(
    'vmprof-lua@0@-objects'.format(suffix),
    version == 'jit' ? luajit_shim_sources : lua_shim_sources,
    link_with: signals_lib,
    include_directories: [public_headers, private_headers],
    dependencies: headers,
    cpp_args: '-fno-plt',
    override_options: joined_sources,
    gnu_symbol_visibility: 'inlineshidden',
    pic: true,
  )
  library = shared_library(
    'vmprof-lua' + suffix,
    private_runtime_sources,
    link_whole: objects,
    dependencies: [vmprof_dep, dependency('dl'), dependency('threads')],
    link_args: library_link_args + '-Wl,--gc-sections',
    link_depends: exports_map,
    version: meson.project_version(),
    install: true,
    install_rpath: '$ORIGIN',
  )
  shim_dep = declare_dependency(link_with: library, dependencies: vmprof_dep)
  module = shared_module(
    'vmprof' + suffix,
    lua_module_source,
    name_prefix: '',
    c_args: version == '5.1' ? '-DVMPROF_HANDS_OVER_TO_LUAJIT' : [],
    dependencies: [shim_dep, dependency('dl')],
    install: true,
    install_dir: module_dir,
    install_rpath: lua_module_to_prefix / get_option('libdir'),
  )
  if suffix != '' and not (version == 'jit' and '5.1' in luas)
    install_symlink('vmprof.so', pointing_to: 'vmprof@0@.so'.format(suffix), install_dir: module_dir)
  endif
  lua_modules += module
  lua_shims += {
    version: {
      'suffix': suffix,
      'headers': headers,
      'objects': objects,
      'library': library,
      'dependency': shim_dep,
      'module': module,
      'module_dir': module_dir,
    },
  }
endforeach

if lua_dep.found()
  lua_headers = lua_shims['5.4']['headers']
  lua_shim_objects = lua_shims['5.4']['objects']
  lua_shim_lib = lua_shims['5.4']['library']
  lua_module = lua_shims['5.4']['module']
  vmprof_lua_dep = lua_shims['5.4']['dependency']
endif

subdir('launch')
