# tools/fuzz builds these, with Clang.
foreach reader : ['folded', 'pprof', 'speedscope', 'stackprof']
  executable(
    reader + '-fuzzer',
    reader + '_fuzzer.cpp',
    '../support/validate.cpp',
    include_directories: include_directories('..'),
    link_args: '-fsanitize=fuzzer',
    dependencies: input_dep,
    build_by_default: false,
  )
endforeach
