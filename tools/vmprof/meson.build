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

# Apart, for the fuzzers.
input_lib = static_library(
  'vmprof-input',
  'input/folded_reader.cpp',
  'input/profile_reader.cpp',
  'input/text_encoding.cpp',
  override_options: joined_sources,
  dependencies: reader_dep,
)
input_dep = declare_dependency(link_with: input_lib, include_directories: '.', dependencies: reader_dep)

viewers_lib = static_library(
  'vmprof-viewers',
  'diff/comparison.cpp',
  'diff/diff_command.cpp',
  'diff/diff_text.cpp',
  'diff/run_set.cpp',
  'input/profile_files.cpp',
  'input/progress.cpp',
  'live/endpoints.cpp',
  'live/follower.cpp',
  'live/growing_stream.cpp',
  'live/screen.cpp',
  'live/top_command.cpp',
  'live/top_view.cpp',
  'live/watched_file.cpp',
  'report/annotated_source.cpp',
  'report/report_command.cpp',
  'report/source_search.cpp',
  'selection/extract.cpp',
  'selection/pattern.cpp',
  'selection/sample_types.cpp',
  'selection/selection.cpp',
  'terminal.cpp',
  override_options: joined_sources,
  dependencies: input_dep,
)

probes_lib = static_library(
  'vmprof-probes',
  'probes/header_emitter.cpp',
  'probes/probe_selection.cpp',
  'probes/probes_command.cpp',
  'probes/provider_reader.cpp',
  'probes/script_emitters.cpp',
  'probes/yaml_documents.cpp',
  override_options: joined_sources,
  dependencies: [input_dep, dependency('yaml-cpp', version: '>= 0.7', include_type: 'system')],
)

vmprof_command = executable(
  'vmprof',
  'command.cpp',
  'detach.cpp',
  'installation.cpp',
  'launch_environment.cpp',
  'live/serve_command.cpp',
  'lua_command.cpp',
  'main.cpp',
  'ruby_command.cpp',
  'run_command.cpp',
  'watcher.cpp',
  watcher_client_sources,
  c_args: launch_c_args,
  # CLI11 and httplib are slow to optimize, and nothing here is hot.
  override_options: joined_sources + (get_option('optimization') in ['2', '3'] ? 'optimization=1' : []),
  link_with: [viewers_lib, probes_lib],
  dependencies: [
    input_dep,
    dependency('CLI11', include_type: 'system'),
    dependency('cpp-httplib', include_type: 'system'),
  ],
  install: true,
)

# All that `vmprof run` needs.
alias_target('command', [vmprof_command, lua_preload, lua_module] + ruby_shim)
