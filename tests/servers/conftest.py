import os
import signal
import subprocess
from contextlib import suppress

import pprof
import pytest
from waiting import recorders_of, until

# It must stay on one line, so that a script's line numbers are its own.
PRELUDE = (
    "local work, process = require 'work', require 'process' "
    "local function say(...) print(...) io.stdout:flush() end "
    "local function exists(name) local file = io.open(name) return file and file:close() end "
)


@pytest.fixture
def variables(build_dir, source_dir, tmp_path):
    """Scripts can require `vmprof`, `work` and `process`, and the spare log is the test's own."""
    folders = ["src/vm_shim/lua", "tests/lua", "tests/lua/harmless"]
    return {
        "LUA_CPATH": "".join(f"{build_dir}/{folder}/?.so;" for folder in folders) + ";",
        "LUA_PATH": f"{source_dir}/tests/lua/harmless/modules/?.lua;;",
        "RUBYLIB": f"{build_dir}/src/vm_shim/ruby/lib:{source_dir}/tests/ruby/lib",
        "RUBYOPT": "--disable-gems -rwork",
        "TMPDIR": str(tmp_path),
    }


@pytest.fixture
def script(tmp_path):
    """script(source, name) writes it, and returns its name."""

    def write(source, name="script.lua"):
        (tmp_path / name).write_text((PRELUDE if name.endswith(".lua") else "") + source)
        return name

    return write


@pytest.fixture
def ask(run, vmprof, variables):
    """ask(*words) runs the vmprof command."""
    return lambda *words, **options: run(vmprof, *words, env=variables, **options)


@pytest.fixture
def recorded(ask, tmp_path):
    """recorded(*words) is `vmprof run` with the output p.pb.gz, once the recorder has ended too."""

    def run_to_end(*words, **options):
        done = ask("run", "--trace-out=p.pb.gz", "--trace-budget=off", *words, **options)
        until(lambda: not recorders_of(tmp_path))
        return done

    return run_to_end


@pytest.fixture
def seconds_in(tmp_path):
    """seconds_in(name, file): the CPU time in a function and in what it calls."""

    def total(name, file="p.pb.gz", kind="cpu"):
        return pprof.total(pprof.read(tmp_path / file), pprof.within(name), kind) / 1e9

    return total


@pytest.fixture
def start(environment, variables, tmp_path):
    """start(*command) leaves it running, once it has printed "ready". The test's end kills it."""
    processes = []

    def start_command(*command, env=None):
        process = subprocess.Popen(
            [str(word) for word in command], env=environment | variables | (env or {}),
            cwd=tmp_path, text=True, start_new_session=True,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        processes.append(process)
        assert process.stdout.readline() == "ready\n", process.communicate(timeout=30)
        return process

    yield start_command
    for process in processes:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    until(lambda: not recorders_of(tmp_path))


@pytest.fixture
def start_logged(start, tmp_path):
    """Like `start`, for a command that never says "ready". Its output goes to the file `log`."""

    def start_command(*command, env=None):
        (tmp_path / "log").touch()  # The shell says "ready" before it opens this.
        return start("sh", "-c", 'echo ready; exec "$@" >log', "sh", *command, env=env)

    return start_command
