test(
  'browser',
  pytest,
  args: pytest_args + [meson.current_source_dir()],
  env: pytest_env,
  depends: [vmprof_command, lua_preload, lua_module],
  suite: 'browser',
  timeout: 300,
)
