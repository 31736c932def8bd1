import os
import re

import pytest


@pytest.fixture
def succeed(run):
    """Its stdout and stderr together. These programs link any sanitizer themselves."""

    def run_to_success(*command):
        done = run(*command, env={"LD_PRELOAD": ""})
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    return run_to_success


@pytest.fixture
def emit(run, vmprof, tmp_path):
    """emit(text or bytes, kind, *flags) runs the command on that as probes.yml."""

    def emit_from(content, kind, *flags):
        data = content.encode() if isinstance(content, str) else content
        (tmp_path / "probes.yml").write_bytes(data)
        return run(vmprof, "probes", "probes.yml", f"--emit={kind}", *flags)

    return emit_from


@pytest.fixture(scope="session")
def tiny_probes(source_dir):
    return (source_dir / "examples/tiny_vm/probes.yml").read_text()


@pytest.fixture(scope="session")
def workload(source_dir):
    """Arguments with which the example VM fires every probe, and nests some."""
    return ["--stress", source_dir / "tests/tiny_vm/everything.tiny"]


@pytest.fixture(scope="session")
def strict(source_dir):
    return ["-pedantic-errors", "-Wall", "-Wextra", "-Werror", "-I", source_dir / "include"]


@pytest.fixture(scope="session")
def library(build_dir):
    """The flags that link it."""
    folder = build_dir / "src/vmprof"
    sanitizers = os.environ["VMPROF_TEST_SANITIZERS"]
    return [folder / "libvmprof.so", f"-Wl,-rpath,{folder}"] + (
        [] if sanitizers == "none" else [f"-fsanitize={sanitizers}"])


@pytest.fixture
def notes_in(succeed):
    """notes_in(binary) maps the name of each USDT probe to the semaphores of its sites."""

    def read_notes(binary):
        notes = {}
        pattern = r"Provider: (\w+)\s+Name: (\w+)\s+.*Semaphore: (\w+)"
        for provider, name, address in re.findall(pattern, succeed("readelf", "-n", binary)):
            notes.setdefault(f"{provider}:{name}", []).append(int(address, 16))
        return notes

    return read_notes
