doctest_dep = dependency('doctest')
# Debian ships RapidCheck without a pkg-config file.
rapidcheck_dep = cpp.find_library('rapidcheck', has_headers: 'rapidcheck.h')
doctest_main = static_library('doctest-main', 'main.cpp', dependencies: doctest_dep)

unit_sources = files(
)
if import('fs').exists('options_test.cpp')
  unit_sources += files('options_test.cpp')
endif

unit_tests = executable(
  'unit-tests',
  unit_sources,
  include_directories: include_directories('..'),
  link_with: doctest_main,
  dependencies: [model_dep, doctest_dep, rapidcheck_dep],
)
test('unit', unit_tests, suite: 'unit', timeout: 300)
