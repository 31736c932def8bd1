"""Coz's own viewer reads the .coz file of release 1.0, which today's vmprof would write too."""

import causal
from pytest import approx

VIEWER = "file:///usr/share/coz-profiler/viewer/index.htm"
READ = """const warnings = [];
    const profile = new Profile(arguments[0], null, null, null, (title) => warnings.push(title));
    return [profile.getSpeedupData(2), warnings];"""


def test_the_viewer_finds_each_curve_and_its_gain(driver, source_dir):
    release = source_dir / "tests/compatibility/1.0"
    driver.get(VIEWER)
    targets, warnings = driver.execute_script(READ, (release / "whole.coz").read_text())
    driver.get_log("browser")  # or the next test would take the viewer's messages for the page's
    rounds = causal.rounds(release / "whole.pb.gz")

    def period(target, speedup):
        chosen = [each for each in rounds if (each.target, each.speedup) == (target, speedup)]
        return (sum(each.real - each.delay for each in chosen)
                / sum(each.points["turn"].visits for each in chosen))

    assert warnings == []
    assert {target["name"] for target in targets} == {each.target for each in rounds}
    for target in targets:
        curves = {point["name"]: point["measurements"] for point in target["progress_points"]}
        assert set(curves) == {"turn", "request", "request (latency)"}
        gain = 1 - period(target["name"], 50) / period(target["name"], 0)
        assert curves["turn"][-1] == approx({"speedup": 0.5, "progress_speedup": gain})
