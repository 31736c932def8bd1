"""The command's own arguments, and what it refuses."""

import re

import pytest


def assert_refused(result, cause):
    assert (result.returncode, result.stdout) == (2, "")
    [message] = result.stderr.splitlines()
    assert message.startswith("vmprof: ") and cause in message


def test_help_and_version(run, vmprof):
    assert re.fullmatch(r"vmprof \d+\.\d+\.\d+\n", run(vmprof, "--version").stdout)
    for words, expected in ([], "report"), (["run"], "--trace-rate=HZ"), (["report"], "--output"):
        result = run(vmprof, *words, "--help")
        assert result.returncode == 0 and expected in result.stdout


def test_every_flag_is_documented(run, vmprof, source_dir):
    flags = set(re.findall(r"--trace[-a-z]*", run(vmprof, "run", "--help").stdout))
    manual = (source_dir / "docs/flags.md").read_text()
    assert flags == set(re.findall(r"^\| `(--trace[-a-z]*)", manual, re.MULTILINE))


@pytest.mark.parametrize(
    "words, cause",
    [
        ("", "expected a command"),
        ("rnu app.lua", "did you mean run?"),
        ("run", "needs a command"),
        ("run --trace --", "needs a command"),
        ("run --trace-rat=5 app.lua", "did you mean --trace-rate?"),
        ("run --tarce app.lua", "did you mean --trace?"),
        ("run --trace-rate=0 app.lua", "from 1 to 20000"),
        ("run --trace-out p.folded app.lua", "--trace-out=FILE"),
        ("run --trace-out=absent/p.folded app.lua", "absent/p.folded"),
        ("run --trace-out=p.unknown app.lua", "p.unknown"),
        ("run missing.lua", "missing.lua: No such file"),
        ("run -- lua5.4 missing.lua", "missing.lua: No such file"),
        ("run -- lua5.4 -W -l os -e x=1 -- missing.lua", "missing.lua: No such file"),
        ("run -- lua5.4 .", "Is a directory"),
        ("run -- no-such-program", "no-such-program: command not found"),
        ("run -- ./notes.txt", "Permission denied"),
        ("report", "needs a profile"),
        ("report missing.pb.gz", "missing.pb.gz"),
        ("report notes.txt", "notes.txt"),
        ("report notes.txt -o absent/p.folded", "absent/p.folded"),
        ("report notes.txt --trace-redact=x", "only --trace-report"),
        ("report notes.txt --ouptut", "unknown flag --ouptut"),
    ],
)
def test_a_mistake_gets_one_message(run, vmprof, spinner, tmp_path, words, cause):
    spinner("app")
    (tmp_path / "notes.txt").write_text("This is no profile.\n")
    assert_refused(run(vmprof, *words.split()), cause)


def test_a_mistake_in_the_variable_names_it(run, vmprof, spinner):
    assert_refused(run(vmprof, "run", spinner("app"), env={"VMPROF": "--trace=x"}), "in VMPROF")


def test_the_command_line_wins_over_the_variable(run, vmprof, spinner, spun, tmp_path):
    variable = {"VMPROF": "--trace-out=lost.folded --trace-report=none"}
    result = run(vmprof, "run", "--trace-out=p.folded", spinner("app"), env=variable)
    assert (result.stderr, spun()) == ("", {"app"})
    assert not (tmp_path / "lost.folded").exists()


def test_what_follows_the_script_is_its_own(run, vmprof, spinner):
    result = run(vmprof, "run", spinner("app", "print(...)"), "--trace-x", "--help", "--")
    assert (result.returncode, result.stdout) == (0, "app\n--trace-x\t--help\t--\n")
    assert "spin_app" in result.stderr


def test_report_merges_prints_and_converts(run, vmprof, profile, lua, spinner, spun):
    files = [f"{name}.pb.gz" for name in ("one", "two")]
    for name in ("one", "two"):
        profile(lua, spinner(name), out=f"{name}.pb.gz")
    whole = run(vmprof, "report", *files)
    assert whole.returncode == 0 and "spin_one" in whole.stdout and "spin_two" in whole.stdout
    short = run(vmprof, "report", "--trace-report=1,0,0", *files)
    assert len(set(re.findall(r"spin_\w+", short.stdout))) == 1
    assert run(vmprof, "report", *files, "-o", "p.folded").returncode == 0
    assert spun() == {"one", "two"}
