shared_module('idle_thread', 'idle_thread.c', name_prefix: '', dependencies: dependency('threads'))

# Measured with a release build. Others compile it only so that it keeps compiling.
executable(
  'probes-bench',
  'probes.cpp',
  include_directories: include_directories('../examples'),
  dependencies: [vmprof_dep, dependency('benchmark', required: false, disabler: true)],
)
