"""Programs that use Lua as a shared library."""

import pytest

REQUIRE = "print(type(require 'vmprof'), os.getenv 'VMPROF_LAUNCH_FLAGS')"


@pytest.mark.parametrize("version", ["5.4", "5.4-c++"])
@pytest.mark.parametrize("as_plugin", [False, True])
def test_a_host_is_profiled(profile, hosts, spinner, spun, version, as_plugin):
    script = spinner("app", REQUIRE)
    if as_plugin:
        result = profile(hosts / "plugin-loader", script, hosts / f"plugin-{version}.so")
    else:
        result = profile(hosts / f"host-{version}", script)
    assert (result.returncode, result.stdout, result.stderr) == (0, "app\ntable\tnil\n", "")
    assert spun() == {"app"}


def test_a_host_of_another_lua_runs_unharmed(profile, hosts, spinner, tmp_path):
    result = profile(hosts / "host-5.3", spinner("app"))
    assert (result.returncode, result.stdout) == (0, "app\n")
    [message] = result.stderr.splitlines()
    assert "Lua 5.3" in message and "not supported" in message
    assert not (tmp_path / "p.folded").exists()


@pytest.mark.parametrize("versions", [("5.3", "5.4"), ("5.4", "5.3")])
def test_each_plugin_keeps_its_own_lua(profile, hosts, spinner, spun, versions):
    plugins = [hosts / f"plugin-{version}.so" for version in versions]
    result = profile(hosts / "plugin-loader", spinner("app", "print(_VERSION)"), *plugins)
    assert result.returncode == 0
    assert result.stdout == "".join(f"app\nLua {version}\n" for version in versions)
    assert spun() == {"app"}
