# The tests of the back ends compile what differs between them, so any build with usdt runs them all.
if get_option('probes') in ['auto', 'usdt']
  test(
    'probes',
    pytest,
    args: pytest_args + [meson.current_source_dir()],
    env: pytest_env + {'VMPROF_TEST_SANITIZERS': get_option('b_sanitize')},
    depends: lua_test_depends + [tiny_vm] + archives,
    suite: 'probes',
    timeout: 300,
  )
endif
