"""Other people's viewers read our files, with their own code, and find the same totals."""

import base64
import contextlib
import json
import tempfile

import pprof
import pytest
from pytest import approx
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import WebDriverWait

PROGRAM = """
local vmprof = require "vmprof"
local function spin(seconds)
  local stop = os.clock() + seconds
  repeat for _ = 1, 5000 do end until os.clock() > stop
end
local function early() spin(0.1) end
local function late() spin(0.1) end
local kept = {}
for i = 1, 200000 do kept[i] = {} end
vmprof.tick()
coroutine.wrap(function()
  vmprof.label("task", '</script>"é')
  early()
end)()
vmprof.tick()
os.execute("sleep 0.1")
for _ = 1, 10 do collectgarbage() end
late()
vmprof.tick()
"""


@pytest.fixture
def record(run, vmprof, lua, build_dir, tmp_path):
    """record(*flags) profiles the program into p.pb.gz, and returns the samples."""

    def record_with(*flags):
        (tmp_path / "app.lua").write_text(PROGRAM)
        done = run(vmprof, "run", "--trace-out=p.pb.gz", *flags, "--", lua, "app.lua",
                   env={"LUA_CPATH": build_dir / "src/vm_shim/lua/?.so"})
        assert done.returncode == 0, done.stderr
        return pprof.read(tmp_path / "p.pb.gz")

    return record_with


@pytest.fixture
def firefox(run, source_dir):
    """`with firefox(file) as ask`: ask(*words) queries the Firefox Profiler's command line."""
    program = source_dir / "node_modules/.bin/profiler-cli"

    @contextlib.contextmanager
    def load(name):
        # Not in the test's folder, whose path is too long for the socket.
        with tempfile.TemporaryDirectory() as sessions:
            def call(*words):
                for _ in range(20):  # it gives its daemon only half a second to start
                    done = run(program, *words, env={"PROFILER_CLI_SESSION_DIR": sessions,
                                                     "PROFILER_CLI_NO_SYMBOLICATE": 1})
                    if "did not become ready" not in done.stdout + done.stderr:
                        break
                assert done.returncode == 0, done.stdout + done.stderr
                return done.stdout

            try:
                call("load", name)
                yield lambda *words: json.loads(call(*words, "--json"))
            finally:
                call("stop", "--all")

    return load


def totals_of(ask):
    functions = ask("thread", "functions", "--include-idle")["functions"]
    return {function["name"]: function["totalSamples"] for function in functions}


def test_firefox_has_the_totals_times_categories_and_markers(record, firefox, run, vmprof,
                                                             tmp_path):
    samples = record("--trace=cpu,wall", "--trace-out=p.json")
    with firefox("p.json") as ask:
        (thread,) = ask("thread", "list")["threads"]
        assert thread["name"] == "main"
        assert thread["cpuMs"] == approx(pprof.total(samples) / 1e6, rel=0.01)
        totals = totals_of(ask)
        for name in ("main chunk", "early", "late", "os.execute", "[gc]"):
            assert totals[name] == approx(pprof.total(samples, pprof.within(name), "wall") / 1e6)
        breakdown = ask("thread", "samples", "--include-idle")["categoryBreakdown"]
        assert breakdown["totalSamples"] == approx(pprof.total(samples, kind="wall") / 1e6)
        assert {"Script", "Collector", "Waiting"} <= {c["name"] for c in breakdown["categories"]}

        markers = ask("thread", "markers", "--list")["flatMarkers"]
        assert {("Collection", "Collector"), ('</script>"é', "Tasks")} <= {
            (marker["name"], marker["category"]) for marker in markers}
        first, _ = (marker for marker in markers if marker["name"] == "Frame")
        ask("zoom", "push", first["handle"])
        zoomed = totals_of(ask)
        assert zoomed["early"] > 0.8 * totals["early"] and "late" not in zoomed

    assert run(vmprof, "report", "p.pb.gz", "-o", "again.json").returncode == 0
    tables, again = (json.loads((tmp_path / name).read_text())["threads"][0]
                     for name in ("p.json", "again.json"))
    assert again["samples"] == tables["samples"]
    lines = {(tables["stringArray"][tables["funcTable"]["name"][function]], line)
             for function, line in zip(tables["frameTable"]["func"], tables["frameTable"]["line"])}
    assert ("late", 8) in lines


def test_each_process_has_a_track_after_the_one_before(record, run, vmprof, tmp_path):
    record("--trace=timeline")
    (tmp_path / "p.pb.gz").rename(tmp_path / "first.pb.gz")
    record("--trace=timeline")
    assert run(vmprof, "report", "first.pb.gz", "p.pb.gz", "-o", "p.json").returncode == 0
    first, second = json.loads((tmp_path / "p.json").read_text())["threads"]
    assert first["pid"] != second["pid"]
    assert first["samples"]["time"][-1] < second["samples"]["time"][0]


def test_firefox_has_the_totals_of_a_profile_without_a_timeline(record, firefox, run, vmprof):
    samples = record()
    assert run(vmprof, "report", "p.pb.gz", "-o", "p.json").returncode == 0
    with firefox("p.json") as ask:
        assert totals_of(ask)["late"] == approx(pprof.total(samples, pprof.within("late")) / 1e6)


def speedscope_export(driver, source_dir, path):
    """Opens the file in speedscope, and returns what its Export button saves."""
    loader = path.with_suffix(".js")
    arguments = [path.name, base64.b64encode(path.read_bytes()).decode()]
    loader.write_text(f"speedscope.loadFileFromBase64(...{json.dumps(arguments)})")
    page = source_dir / "node_modules/speedscope/dist/release/index.html"
    driver.get("about:blank")
    driver.get(f"{page.as_uri()}#localProfilePath={loader}")
    WebDriverWait(driver, 30, 0.05).until(lambda _: path.name in driver.title)
    driver.execute_script("""
        URL.createObjectURL = (blob) => { window.exported = blob; return "#"; };
        HTMLAnchorElement.prototype.click = () => {};""")
    driver.find_element(By.XPATH, "//div[text()='Export']").click()
    return json.loads(driver.execute_async_script("window.exported.text().then(arguments[0])"))


def test_speedscope_has_the_totals_of_pprof_and_folded_files(record, driver, source_dir, tmp_path):
    samples = record("--trace=timeline", "--trace-out=p.folded")
    for name in ("p.pb.gz", "p.folded"):
        export = speedscope_export(driver, source_dir, tmp_path / name)
        (shown,) = export["profiles"]
        frames = [frame["name"].split()[0] for frame in export["shared"]["frames"]]
        in_late = sum(event["at"] * (1 if event["type"] == "C" else -1)
                      for event in shown["events"] if frames[event["frame"]] == "late")
        assert shown["endValue"] == pprof.total(samples)
        assert in_late == pprof.total(samples, pprof.within("late"))
    driver.get_log("browser")  # or the next test would take speedscope's messages for the page's
