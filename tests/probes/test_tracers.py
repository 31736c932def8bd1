"""What is written for other tools, in those tools."""

import re

import probe_table
import pytest


@pytest.fixture(scope="session")
def tiny_vm(build_dir):
    return build_dir / "examples/tiny_vm/tiny-vm"


@pytest.fixture
def run_tracer(run):
    """LeakSanitizer cannot work in a process that is traced."""
    return lambda *command: run(*command, env={"LD_PRELOAD": "", "ASAN_OPTIONS": "detect_leaks=0"})


def counts_by_identifier(report):
    counts = probe_table.counts(report)
    assert len(counts) == 7 and counts["tiny:gc.collect"] > 500, report
    return {name.removeprefix("tiny:").replace(".", "_"): count for name, count in counts.items()}


def test_bpftrace_counts_what_the_channel_counts(run_tracer, emit, tiny_probes, tiny_vm, workload):
    if run_tracer("bpftrace", "-e", "BEGIN { exit() }").returncode != 0:
        pytest.skip("tracing is not permitted here; gdb's test stands in")
    emit(tiny_probes, "bpftrace", "-o", "probes.bt")
    command = " ".join(map(str, [tiny_vm, "--trace=probes", *workload]))
    done = run_tracer("bpftrace", "-c", command, "probes.bt", tiny_vm)
    found = re.findall(r"@(\w+)_ns: count (\d+), average \d+, total (\d+)", done.stdout)
    assert {name: int(count) for name, count, _ in found} == counts_by_identifier(done.stderr)
    assert done.stdout.count("_histogram:") == 7 and "@start" not in done.stdout

    # The tracer's span encloses the channel's, so it is no shorter, even where spans recurse.
    totals = {name: int(total) / 1e9 for name, _, total in found}
    callbacks = probe_table.rows(done.stderr)["tiny:task.callback"]
    assert 0.98 * callbacks.total < totals["task_callback"] < 3 * totals["task_run"]


def test_gdb_counts_what_the_channel_counts(run_tracer, tiny_vm, workload):
    names = ["gc_collect", "loader_compile", "task_run", "task_callback"]
    commands = []
    for number, name in enumerate(names, start=1):
        commands += ["-ex", f"break -probe-stap tiny:{name}_end", "-ex", f"ignore {number} 1000000"]
    done = run_tracer("gdb", "-nx", "-batch", *commands, "-ex", "run", "-ex", "info breakpoints",
                      "--args", tiny_vm, "--trace=probes", *workload)
    counts = counts_by_identifier(done.stderr)
    assert [int(hits) for hits in re.findall(r"already hit (\d+) time", done.stdout)] == [
        counts[name] for name in names]


def test_systemtaps_dtrace_accepts_the_provider(succeed, emit, tiny_probes, tmp_path):
    emit(tiny_probes, "provider", "-o", "probes.d")
    assert succeed("dtrace", "-h", "-s", "probes.d", "-o", "out.h") == ""  # mistakes are warnings
    header = (tmp_path / "out.h").read_text()
    assert "TINY_LOADER_COMPILE_END(arg1, arg2)" in header and "TINY_GC_SCAN_START()" in header


def test_systemtap_parses_its_script(run_tracer, emit, tiny_probes, tiny_vm, tmp_path):
    # Even to parse, it wants a kernel's build folder. An empty one will do.
    (tmp_path / "kernel/include/config").mkdir(parents=True)
    for name in [".config", "Module.symvers"]:
        (tmp_path / "kernel" / name).touch()
    (tmp_path / "kernel/include/config/kernel.release").write_text("6.1.0\n")
    script = emit(tiny_probes, "stap", f"--binary={tiny_vm}").stdout

    def parse(text):
        (tmp_path / "probes.stp").write_text(text)
        return run_tracer("stap", "-r", tmp_path / "kernel", "-p1", "probes.stp")

    parsed = parse(script)
    assert parsed.returncode == 0 and parsed.stdout.count(".mark(") == 14, parsed.stderr
    assert parse(script + "}").returncode != 0


def test_dtrace_gets_names_that_it_can_find(emit):
    assert "vm$target:libvm.so::gc_full-sweep_end\n" in emit(
        "vm: {gc: {full__sweep: []}}", "dtrace", "--binary=/lib/libvm.so").stdout
    assert "may not end in a digit" in emit("v8: {gc: {mark: []}}", "provider").stderr
