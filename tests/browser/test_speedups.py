import invented_profile
from invented_profile import At, Function

NAME = "<img src=x onerror=alert(1)>"


def test_each_target_gets_a_curve_and_a_verdict(visit, tmp_path):
    visits = {("a.lua:3", 0): [99, 100, 101], ("a.lua:3", 50): [199, 200, 201],
              ("a.lua:3", 90): [250], ("[io]", 0): [100] * 3, ("[io]", 50): [100] * 3}
    comments = [
        f"#vmprof.round={target}\t{speedup}\t1\t1000000000\t0\t0\t{NAME}\t{count}\t0\t0\t0"
        for (target, speedup), counts in visits.items() for count in counts]
    samples = [([At(Function("parse", "a.lua", 1), 3, "x = y < z")], [1000], {})]
    path = invented_profile.write(tmp_path / "p.pb.gz", samples, comments=comments)
    page = visit("report", path, "-o", "p.html")
    page.press("v")

    assert page.find("#causal-view").is_displayed()
    assert page.text("#causal-view h2") == f"Throughput of {NAME}, now one in 10.0 ms"
    assert page.texts("figcaption > *") == [
        "a.lua:3 parse", "x = y < z", "worth it+50.0% ±1.6 at 50%",
        "[io]", "", "no effect0.0% ±0.0 at 50%"]
    assert page.texts(".unsure") == ["+60.0% at 90%, from 1 round"]
    sure, unsure = (page.find(f".worth-it circle{which}").rect for which in ("", ".unsure"))
    assert sure["x"] < unsure["x"] and sure["y"] > unsure["y"]


def test_a_profile_without_rounds_has_no_such_view(page):
    assert page.texts("#views button") == ["Profile", "Report"]
