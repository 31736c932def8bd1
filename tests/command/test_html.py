"""What goes into the HTML page. tests/browser has what it then shows."""

import json
import os
import re

import invented_profile
import pytest
from invented_profile import At, Function

SCRIPT = """\
local key = "secret"
local function add(a, b)
\t-- a sum
\tlocal sum = a + b
\treturn sum
end
print(add(1, 2))
"""
WHOLE = [[2, "local function add(a, b)"], [3, "    -- a sum"], [4, "    local sum = a + b"],
         [5, "    return sum"], [6, "end"]]
SAMPLED = [[4, "local sum = a + b"]]
ADDS = At(Function("add", "a.lua", 2), 4, "local sum = a + b")


def data_in(path):
    return json.loads(re.search(r'id="data">(.*?)</script>', path.read_text())[1])


@pytest.fixture
def source_of(run, vmprof, tmp_path):
    """source_of(*stack) is the lines that the page has for the stack's first function."""

    def convert(*stack):
        invented_profile.write(tmp_path / "p.pb.gz", [(stack, [1], {})])
        result = run(vmprof, "report", "p.pb.gz", "-o", "p.html")
        assert result.returncode == 0, result.stderr
        functions = data_in(tmp_path / "p.html")["functions"]
        return next(each["source"] for each in functions if each["name"] == stack[0].function.name)

    return convert


def test_a_run_writes_the_page(profile, spinner, lua, tmp_path):
    assert profile(lua, spinner("one"), out="p.html").stdout == "one\n"
    (spin,) = (f for f in data_in(tmp_path / "p.html")["functions"] if f["name"] == "spin_one")
    assert [number for number, _ in spin["source"]] == [2, 3, 4, 5, 6, 7]


@pytest.mark.parametrize("start, ending", [("", "\n"), ("\ufeff", "\r\n"), ("", "\r")])
def test_an_unchanged_file_gives_the_whole_function(source_of, tmp_path, start, ending):
    (tmp_path / "a.lua").write_bytes((start + SCRIPT.replace("\n", ending)).encode())
    assert source_of(ADDS) == WHOLE


@pytest.mark.parametrize("text", ["\n" + SCRIPT, SCRIPT.replace("a + b", "a + b + 1"), ""])
def test_a_changed_file_is_not_used(source_of, tmp_path, text):
    (tmp_path / "a.lua").write_text(text)
    assert source_of(ADDS) == SAMPLED


def test_only_a_regular_file_is_read(source_of, tmp_path):
    assert source_of(ADDS) == SAMPLED
    os.mkfifo(tmp_path / "a.lua")
    assert source_of(ADDS) == SAMPLED


def test_a_name_alone_does_not_bring_a_file_into_the_page(source_of, tmp_path):
    (tmp_path / "a.lua").write_text(SCRIPT)
    assert source_of(At(ADDS.function, 4)) == []
    assert source_of(At(ADDS.function, 4, "…")) == [[4, "…"]]


def test_no_file_is_read_for_a_redacted_profile(source_of, tmp_path):
    (tmp_path / "a.lua").write_text(SCRIPT)
    assert source_of(ADDS, At(Function("[redacted]"))) == SAMPLED


def test_long_stretches_without_samples_are_left_out(source_of, tmp_path):
    (tmp_path / "a.lua").write_text("function f()\n" + "  x()\n" * 200 + "end\n")
    lines = source_of(At(Function("f", "a.lua", 1), 100, "x()"))
    assert [number for number, _ in lines] == [1, 2, 3, 4, *range(97, 104)]
