"""The example VM runs programs, and explains what is wrong with others."""

import pytest


@pytest.fixture
def run_text(tiny_vm, tmp_path):
    def write_and_run(text):
        (tmp_path / "a.tiny").write_text(text.replace("; ", "\n"))
        return tiny_vm("a.tiny")

    return write_and_run


@pytest.mark.parametrize("name, output", [
    ("fibonacci", "832040\n"), ("tasks", "50005000\n1229\n"), ("callbacks", "148933\n")])
def test_the_examples_run(tiny_vm, programs, name, output):
    result = tiny_vm(programs / f"{name}.tiny")
    assert (result.returncode, result.stdout, result.stderr) == (0, output, "")


def test_tasks_take_turns(run_text):
    result = run_text("function f n; call print n; call yield; n = mul n 10; call print n; "
                      "function main; spawn f 1; spawn f 2; call print 0")
    assert result.stdout.split() == ["0", "1", "2", "10", "20"]


@pytest.mark.parametrize("text, status, message", [
    ("", 2, "the program has no function 'main'"),
    ("return 1", 2, "a.tiny:1: expected 'function'"),
    ("function", 2, "a.tiny:1: not a name: ''"),
    ("function print", 2, "a.tiny:1: a second function 'print'"),
    ("function f a b c d", 2, "a.tiny:1: too many parameters: 'f'"),
    ("function main; # note; ; halt", 2, "a.tiny:4: unknown instruction 'halt'"),
    ("function main; x = add 1", 2, "a.tiny:2: wrong number of operands for 'add'"),
    ("function main; x = copy x", 2, "a.tiny:2: unknown name 'x'"),
    ("function main; jump away", 2, "a.tiny:2: unknown label 'away'"),
    ("function main; label a; label a", 2, "a.tiny:3: a second label 'a'"),
    ("function main; x = return 1", 2, "a.tiny:2: no result comes from 'return'"),
    ("function main; return " + "9" * 20, 2, f"a.tiny:2: too large a number: '{'9' * 20}'"),
    ("function " + "f" * 32, 2, f"a.tiny:1: too long a word: '{'f' * 32}'"),
    ("function main; x = div 1 0", 1, "a.tiny:2: in main: division by zero"),
    ("function main; x = first 1", 1, "a.tiny:2: in main: not a pair"),
    ("function main; call 1", 1, "a.tiny:2: in main: not a function"),
    ("function main; call print", 1, "a.tiny:2: in main: wrong number of arguments"),
    ("function main; call print main", 1, "a.tiny:2: in print: not a number"),
    ("function main; call main", 1, "a.tiny:2: in main: calls are nested too deeply"),
    ("function main n; call sum main 1", 1, "a.tiny:2: in sum: callbacks are nested too deeply"),
    ("function f n; call yield; function main; call sum f 1", 1,
     "a.tiny:2: in yield: a callback cannot yield"),
])
def test_mistakes_are_explained(run_text, text, status, message):
    result = run_text(text)
    assert (result.returncode, result.stderr) == (status, f"tiny-vm: {message}\n")


@pytest.mark.parametrize("arguments, message", [
    ([], "usage"), (["absent"], "absent: No such file"), (["--trace=cpus", "absent"], "cpus")])
def test_a_wrong_command_line_is_refused(tiny_vm, arguments, message):
    result = tiny_vm(*arguments)
    assert result.returncode == 2 and message in result.stderr
