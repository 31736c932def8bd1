# Replaces doctest's own, which offers <doctest.h> where systems have <doctest/doctest.h>.
project('doctest', version: '2.4.12')

doctest_dep = declare_dependency(
  include_directories: include_directories('.', is_system: true),
)
