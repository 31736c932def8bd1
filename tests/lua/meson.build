clocks_module = shared_module('clocks', 'clocks.c', name_prefix: '', dependencies: lua_headers)
lua_test_depends = [vmprof_command, lua_preload, lua_module, clocks_module]

subdir('exact')
subdir('harmless')
subdir('causal')
subdir('native')
subdir('timeline')
