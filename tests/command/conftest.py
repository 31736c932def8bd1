import re

import pytest

SPINNER = """
local function spin_{name}()
  local stop = os.clock() + 0.05
  while os.clock() < stop do
    for _ = 1, 10000 do end
  end
end
spin_{name}()
print("{name}")
"""


@pytest.fixture
def spinner(tmp_path):
    """spinner(name, more) writes NAME.lua, which is busy in spin_NAME and then prints its name."""

    def write(name, more=""):
        (tmp_path / f"{name}.lua").write_text(SPINNER.format(name=name) + more)
        return f"{name}.lua"

    return write


@pytest.fixture
def profile(run, vmprof):
    """profile(*command) runs it with no report, and with its samples going to p.folded."""

    def run_profiled(*command, out="p.folded", program=vmprof, **options):
        flags = ["--trace-report=none", f"--trace-out={out}"]
        return run(program, "run", *flags, "--", *command, **options)

    return run_profiled


@pytest.fixture
def spun(tmp_path):
    """spun(file) is the set of spinners' names in a folded profile."""

    def read(name="p.folded"):
        return set(re.findall(r"spin_([a-z]+)", (tmp_path / name).read_text()))

    return read


@pytest.fixture(scope="session")
def hosts(build_dir):
    return build_dir / "tests/command"
