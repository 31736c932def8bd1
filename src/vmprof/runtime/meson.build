core_sources += files(
  'bounded_stack.cpp',
  'cell_names.cpp',
  'clock.cpp',
  'host.cpp',
  'label_sets.cpp',
  'mutator.cpp',
  'name_rules.cpp',
  'recorder.cpp',
  'sample_folder.cpp',
  'sample_ring.cpp',
  'source_files.cpp',
  'wait_state.cpp',
)
