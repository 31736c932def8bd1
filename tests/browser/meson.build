write_diff_page = executable('write-diff-page', 'write_diff_page.cpp', dependencies: model_dep)

test(
  'browser',
  pytest,
  args: pytest_args + [meson.current_source_dir()],
  env: pytest_env,
  depends: [vmprof_command, lua_preload, lua_module, write_diff_page],
  suite: 'browser',
  timeout: 300,
)
