# vm.c is the embedding guide's program, which the test adds.
project('consumer', 'c')

foreach suffix, static : {'': false, '-static': true}
  executable('vm' + suffix, 'vm.c', dependencies: dependency('vmprof', static: static))
  executable(
    'lua_host' + suffix,
    'lua_host.c',
    dependencies: [dependency('vmprof-lua', static: static), dependency('lua5.4')],
  )
endforeach
