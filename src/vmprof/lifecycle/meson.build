core_sources += files(
  'messages.cpp',
  'output_files.cpp',
  'process_events.cpp',
  'profiler.cpp',
  'session.cpp',
  'signal_routes.cpp',
)
