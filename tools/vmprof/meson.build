prefix = get_option('prefix')
tools_install_dir = get_option('libexecdir') / 'vmprof'
module_rows = []
foreach version, shim : lua_shims
  module_rows += '{"@0@", R"path(@1@)path", R"path(@2@)path"}'.format(
    version.underscorify(),
    shim['module'].full_path(),
    prefix / shim['module_dir'] / 'vmprof@0@.so'.format(shim['suffix']),
  )
endforeach
configure_file(
  input: 'layout.hpp.in',
  output: 'layout.hpp',
  configuration: {
    'version': meson.project_version(),
    'built_command': meson.current_build_dir(),
    'built_tools': meson.current_build_dir() / 'vmprof-tools',
    'built_decline': meson.current_build_dir() / 'vmprof-decline',
    'built_lua_preload': lua_preload.full_path(),
    'built_ruby_launcher': ruby_shim.length() > 0 ? ruby_build_dir / 'vmprof/launch.rb' : '',
    'installed_command': prefix / get_option('bindir'),
    'installed_tools': prefix / tools_install_dir / 'vmprof-tools',
    'installed_decline': prefix / tools_install_dir / 'vmprof-decline',
    'installed_lua_preload': prefix / preload_install_dir / 'libvmprof-lua-preload.so',
    'lua_modules': ', '.join(module_rows),
    'installed_ruby_launcher': prefix / ruby_install_dir / 'vmprof/launch.rb',
  },
)

# Apart, for the fuzzers and the tests. A host writes profiles, and never reads or merges one.
input_lib = static_library(
  'vmprof-input',
  'input/document/document.cpp',
  'input/document/json_parser.cpp',
  'input/document/marshal_parser.cpp',
  'input/folded_reader.cpp',
  'input/gzip_reader.cpp',
  'input/inflater.cpp',
  'input/pprof/comment_reader.cpp',
  'input/pprof/pprof_decoder.cpp',
  'input/pprof/pprof_reader.cpp',
  'input/pprof/pprof_tables.cpp',
  'input/pprof/pprof_times_decoder.cpp',
  'input/profile_reader.cpp',
  'input/speedscope_reader.cpp',
  'input/stackprof/stackprof_frames.cpp',
  'input/stackprof/stackprof_reader.cpp',
  'input/stackprof/stackprof_samples.cpp',
  'input/text_encoding.cpp',
  'input/units.cpp',
  'input/unread_formats.cpp',
  'merging/merge.cpp',
  'merging/profile_sum.cpp',
  override_options: joined_sources,
  dependencies: [model_dep, json_dep],
)
input_dep = declare_dependency(link_with: input_lib, include_directories: '.', dependencies: model_dep)

viewers_lib = static_library(
  'vmprof-viewers',
  'diff/comparison.cpp',
  'diff/cost_pairs.cpp',
  'diff/diff_command.cpp',
  'diff/diff_page.cpp',
  'diff/diff_text.cpp',
  'diff/findings.cpp',
  'diff/function_matching.cpp',
  'diff/main_cause.cpp',
  'diff/run_set.cpp',
  'diff/side_by_side.cpp',
  'diff/statistics.cpp',
  'diff/type_comparisons.cpp',
  'input/profile_files.cpp',
  'input/progress.cpp',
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

# CLI11 and httplib are slow to optimize, and nothing in the two executables' own files is hot.
cold_code = joined_sources + (get_option('optimization') in ['2', '3'] ? 'optimization=1' : [])

# `vmprof run` starts the VMs, and the help names them.
vms_lib = static_library(
  'vmprof-vms',
  'installation.cpp',
  'run/command.cpp',
  'run/variables.cpp',
  'run/vms/lua.cpp',
  'run/vms/ruby.cpp',
  'run/vms/vm_table.cpp',
  override_options: cold_code,
  dependencies: model_dep,
)

# The recorder, and what the clients of --trace-control share with it.
recorder_lib = static_library(
  'vmprof-recorder',
  'recorder/processes.cpp',
  'recorder/reception.cpp',
  'recorder/recorder.cpp',
  'recorder/replica.cpp',
  'recorder/recording.cpp',
  'recorder/succession.cpp',
  'recorder/voice.cpp',
  override_options: cold_code,
  link_with: writers_lib,
  dependencies: model_dep,
)

# The other commands, but for their use of HTTP.
commands_lib = static_library(
  'vmprof-commands',
  'control/control_commands.cpp',
  'control/gathering.cpp',
  'control/stacks_text.cpp',
  'control/unit.cpp',
  'live/client_socket.cpp',
  'live/distinct_addresses.cpp',
  'live/endpoints.cpp',
  'live/file_pattern.cpp',
  'live/follower.cpp',
  'live/growing_stream.cpp',
  'live/process_change.cpp',
  'live/process_follower.cpp',
  'live/recent_changes.cpp',
  'live/screen.cpp',
  'live/top_command.cpp',
  'live/top_view.cpp',
  'live/watched_file.cpp',
  'probes/header_emitter.cpp',
  'probes/probe_selection.cpp',
  'probes/probes_command.cpp',
  'probes/provider_reader.cpp',
  'probes/script_emitters.cpp',
  'probes/yaml_documents.cpp',
  'push/backlog.cpp',
  'push/destination.cpp',
  'push/interval_tally.cpp',
  'push/ledger.cpp',
  'push/push_command.cpp',
  'push/push_message.cpp',
  'push/pushed_file.cpp',
  'push/pushed_files.cpp',
  override_options: joined_sources + smaller_code,
  link_with: [recorder_lib, viewers_lib],
  dependencies: [input_dep, dependency('yaml-cpp', version: '>= 0.7', include_type: 'system')],
)

vmprof_tools = executable(
  'vmprof-tools',
  'cli/command_line.cpp',
  'cli/help.cpp',
  'cli/mistakes.cpp',
  'cli/tools_main.cpp',
  'live/serve_command.cpp',
  'push/pyroscope_client.cpp',
  'refusal.cpp',
  override_options: cold_code,
  link_with: [commands_lib, viewers_lib, vms_lib],
  dependencies: [
    input_dep,
    dependency('CLI11', include_type: 'system'),
    dependency('cpp-httplib', include_type: 'system'),
  ],
  # The gem puts libraries beside it. Only the older kind of path also serves their own needs.
  link_args: '-Wl,--disable-new-dtags',
  install_rpath: '$ORIGIN',
  install: true,
  install_dir: tools_install_dir,
)

vmprof_decline = executable(
  'vmprof-decline',
  'run/decline_main.c',
  claim_sources,
  c_args: launch_c_args,
  include_directories: private_headers,
  dependencies: dependency('threads'),
  install: true,
  install_dir: tools_install_dir,
)

# Loading the shared C++ runtime would take longer than all else that `vmprof run` does.
static_runtime = ['-static-libstdc++', '-static-libgcc']
if get_option('b_sanitize') != 'none' or not cpp.has_multi_link_arguments(static_runtime)
  static_runtime = []
endif

vmprof_command = executable(
  'vmprof',
  'main.cpp',
  'refusal.cpp',
  'run/detach.cpp',
  'run/launch_environment.cpp',
  'run/run_arguments.cpp',
  'run/run_command.cpp',
  recorder_client_sources,
  c_args: launch_c_args,
  override_options: cold_code,
  link_with: [recorder_lib, vms_lib],
  link_args: static_runtime,
  link_depends: [vmprof_tools, vmprof_decline],
  dependencies: model_dep,
  install: true,
)

# All that the command needs.
alias_target('command', [vmprof_command, lua_preload] + lua_modules + ruby_shim)
