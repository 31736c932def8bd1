# Debian ships doctest and RapidCheck without pkg-config files.
doctest_dep = declare_dependency()
if not cpp.has_header('doctest/doctest.h') or get_option('wrap_mode') == 'forcefallback'
  doctest_dep = dependency('doctest')
endif
rapidcheck_dep = cpp.find_library('rapidcheck', has_headers: 'rapidcheck.h', required: false)
if not rapidcheck_dep.found()
  rapidcheck_dep = dependency('rapidcheck')
endif
doctest_main = static_library('doctest-main', 'main.cpp', override_options: test_options, dependencies: doctest_dep)

unit_sources = files(
  '../support/validate.cpp',
  'distributions_test.cpp',
  'format_table_test.cpp',
  'options_test.cpp',
  'output_files_test.cpp',
  'output_foreign_pprof_test.cpp',
  'output_memory_test.cpp',
  'output_pprof_test.cpp',
  'output_report_test.cpp',
  'profile_fixtures.cpp',
  'profile_model_test.cpp',
  'profile_sample_set_test.cpp',
  'profile_times_test.cpp',
  'terminal_text_test.cpp',
)

unit_tests = executable(
  'unit-tests',
  unit_sources,
  include_directories: include_directories('..'),
  link_with: doctest_main,
  override_options: test_options,
  dependencies: [input_dep, doctest_dep, rapidcheck_dep],
)
test('unit', unit_tests, suite: 'unit', timeout: 300)
