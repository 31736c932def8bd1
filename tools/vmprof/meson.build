prefix = get_option('prefix')
configure_file(
  input: 'layout.hpp.in',
  output: 'layout.hpp',
  configuration: {
    'built_command': meson.current_build_dir(),
    'built_lua_preload': lua_preload.full_path(),
    'built_lua_module': lua_module.full_path(),
    'built_ruby_launcher': rubies.length() > 0 ? ruby_build_dir / 'vmprof/launch.rb' : '',
    'installed_command': prefix / get_option('bindir'),
    'installed_lua_preload': prefix / preload_install_dir / 'libvmprof-lua-preload.so',
    'installed_lua_module': prefix / lua_module_dir / 'vmprof.so',
    'installed_ruby_launcher': prefix / ruby_install_dir / 'vmprof/launch.rb',
  },
)

vmprof_command = executable(
  'vmprof',
  'command.cpp',
  'detach.cpp',
  'installation.cpp',
  'launch_environment.cpp',
  'lua_command.cpp',
  'main.cpp',
  'report_command.cpp',
  'ruby_command.cpp',
  'run_command.cpp',
  'watcher.cpp',
  watcher_client_sources,
  c_args: launch_c_args,
  override_options: joined_sources,
  dependencies: [model_dep, dependency('CLI11', include_type: 'system')],
  install: true,
)

# All that `vmprof run` needs.
alias_target('command', [vmprof_command, lua_preload, lua_module] + ruby_shim)
