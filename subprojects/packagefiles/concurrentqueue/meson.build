project('concurrentqueue', version: '1.0.5')

# The header is included as Debian installs it: <concurrentqueue/concurrentqueue.h>.
concurrentqueue_dep = declare_dependency(
  compile_args: ['-isystem', meson.current_source_dir() / '..'],
)
