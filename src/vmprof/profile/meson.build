model_sources += files(
  'hash.cpp',
  'intern_tables.cpp',
  'merge.cpp',
  'profile.cpp',
  'sample_set.cpp',
  'utf8.cpp',
  'validate.cpp',
)
