project('xxhash', version: '0.8.2')

xxhash_dep = declare_dependency(
  include_directories: include_directories('.', is_system: true),
)
