as_shipped = ['-O2', '-g', '-fomit-frame-pointer', '-fno-optimize-sibling-calls']
# A sanitizer's own frames would be the leaves.
unsanitized = {'name_prefix': '', 'override_options': ['b_sanitize=none']}
native_modules = [
  shared_module(
    'engine',
    'engine.cpp',
    cpp_args: as_shipped,
    dependencies: [lua_headers, dependency('dl'), dependency('threads')],
    kwargs: unsanitized,
  ),
]
foreach name, link_args : {'red': [], 'blue': [], 'stripped': ['-s']}
  native_modules += shared_module(
    name,
    'plugin.c',
    c_args: as_shipped + ['-DSPIN=spin_' + name],
    link_args: link_args,
    kwargs: unsanitized,
  )
endforeach

test(
  'lua-native',
  pytest,
  args: pytest_args + [meson.current_source_dir()],
  env: pytest_env,
  depends: lua_test_depends + native_modules + harmless_hosts + [game_loop],
  suite: 'lua',
  is_parallel: false,
  timeout: 120,
)
