import pytest


@pytest.fixture(scope="session")
def environment(environment):
    """These programs link a sanitizer themselves, and are checked for leaks."""
    return environment | {"ASAN_OPTIONS": "", "LD_PRELOAD": ""}


@pytest.fixture(scope="session")
def programs(source_dir):
    return source_dir / "examples/tiny_vm/programs"


@pytest.fixture
def tiny_vm(run, build_dir):
    return lambda *arguments: run(build_dir / "examples/tiny_vm/tiny-vm", *arguments)
