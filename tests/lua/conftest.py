from collections import namedtuple

import pprof
import pytest

Profiled = namedtuple("Profiled", "samples stdout stderr path")


@pytest.fixture(scope="session")
def lua_env(build_dir):
    """Lets scripts require `vmprof` and `clocks`."""
    folders = ["src/vm_shim/lua", "tests/lua"]
    return {"LUA_CPATH": "".join(f"{build_dir / folder}/?.so;" for folder in folders) + ";"}


@pytest.fixture
def profile(run, vmprof, lua, lua_env, tmp_path):
    """profile(source, *flags): runs it as script.lua under `vmprof run`; it must succeed."""

    def profile_source(source, *flags, env=None):
        (tmp_path / "script.lua").write_text(source)
        path = tmp_path / "profile.pb.gz"
        command = [vmprof, "run", f"--trace-out={path}", *flags, "--", lua, "script.lua"]
        done = run(*command, env=lua_env | (env or {}))
        assert done.returncode == 0, done.stderr
        return Profiled(pprof.read(path), done.stdout, done.stderr, path)

    return profile_source
