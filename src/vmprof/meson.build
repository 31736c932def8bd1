# fmt and xxHash are compiled in, so that a host's own versions cannot clash with them.
fmt_dep = declare_dependency(
  compile_args: '-DFMT_HEADER_ONLY=1',
  dependencies: dependency('fmt').partial_dependency(includes: true),
)
xxhash_dep = declare_dependency(
  compile_args: '-DXXH_INLINE_ALL',
  dependencies: dependency('libxxhash').partial_dependency(includes: true),
)
core_deps = [fmt_dep, xxhash_dep, dependency('zlib'), dependency('threads')]

model_sources = []
subdir('profile')
subdir('options')
subdir('output')

# What the command shares with the library.
model_lib = static_library(
  'vmprof-model',
  model_sources,
  include_directories: private_headers,
  dependencies: core_deps,
  gnu_symbol_visibility: 'inlineshidden',
  pic: true,
)
model_dep = declare_dependency(
  link_with: model_lib,
  include_directories: private_headers,
  dependencies: core_deps,
)
