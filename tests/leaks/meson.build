# A sanitizer brings an allocator of its own, and looks for leaks in the unit tests.
if get_option('b_sanitize') == 'none'
  leak_programs = [
    shared_module('counting_allocator', 'counting_allocator.c', name_prefix: '', c_args: '-fno-builtin'),
    executable('cycles', 'cycles.c', dependencies: [vmprof_dep, dependency('threads')]),
  ]
  test(
    'leaks',
    pytest,
    args: pytest_args + [meson.current_source_dir()],
    env: pytest_env,
    depends: leak_programs + [lua_module, soak_host] + ruby_shim,
    suite: 'leaks',
    timeout: 120,
  )
endif
