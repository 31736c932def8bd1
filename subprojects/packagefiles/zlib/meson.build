project('zlib', 'c', version: '1.3.1', default_options: ['warning_level=0', 'werror=false'])

# Hidden, so that it cannot clash with a host's own zlib.
zlib = static_library(
  'z',
  'adler32.c', 'compress.c', 'crc32.c', 'deflate.c', 'gzclose.c', 'gzlib.c', 'gzread.c',
  'gzwrite.c', 'infback.c', 'inffast.c', 'inflate.c', 'inftrees.c', 'trees.c', 'uncompr.c',
  'zutil.c',
  c_args: ['-D_DEFAULT_SOURCE', '-DHAVE_UNISTD_H'],
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
zlib_dep = declare_dependency(
  link_with: zlib,
  include_directories: include_directories('.', is_system: true),
)
