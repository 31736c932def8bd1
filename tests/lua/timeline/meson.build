test(
  'lua-timeline',
  pytest,
  args: pytest_args + [meson.current_source_dir()],
  env: pytest_env,
  depends: lua_test_depends + [game_loop],
  suite: 'lua',
  timeout: 300,
)
