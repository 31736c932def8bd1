model_sources += files(
  'flag_table.cpp',
  'options.cpp',
  'path_pattern.cpp',
  'signal_names.cpp',
  'suggestion.cpp',
  'words.cpp',
)
