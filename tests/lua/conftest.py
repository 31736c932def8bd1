from collections import namedtuple
from pathlib import Path

import pprof
import pytest

Profiled = namedtuple("Profiled", "samples stdout stderr path")


@pytest.fixture(scope="session")
def lua_env(build_dir):
    """Lets any interpreter require `vmprof`, `clocks` and Debian's C modules."""
    folders = [build_dir / "src/vm_shim/lua", build_dir / "tests/lua"]
    folders += Path("/usr/lib").glob("*/lua/5.4")
    return {"LUA_CPATH": "".join(f"{folder}/?.so;" for folder in folders) + ";"}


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
