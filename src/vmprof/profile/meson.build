model_sources += files(
  'duration_histogram.cpp',
  'frame_series.cpp',
  'hash.cpp',
  'intern_tables.cpp',
  'merge.cpp',
  'profile.cpp',
  'sample_set.cpp',
  'text_file.cpp',
  'timeline.cpp',
  'translator.cpp',
  'utf8.cpp',
  'validate.cpp',
)
