import invented_profile
import pytest
from game_profile import MS, At, Function


def run_of(shift, costs):
    """A program whose lines have moved by `shift`. A cost is a function, line, source and ms."""
    main = At(Function("main", "a.lua", 1 + shift), 2 + shift, "run()")
    first_lines = {"slower": 10, "faster": 20, "steady": 30, "dropped": 40, "added": 50}
    return [([main, At(Function(name, "a.lua", first_lines[name] + shift), line + shift, source)],
             [ms * MS], {}) for name, line, source, ms in costs]


@pytest.fixture
def compare(visit, tmp_path):
    def write_and_open(old, new):
        invented_profile.write(tmp_path / "old.pb.gz", old)
        invented_profile.write(tmp_path / "new.pb.gz", new)
        return visit("diff", "old.pb.gz", "new.pb.gz", "-o", "p.html")

    return write_and_open


@pytest.fixture
def comparison(compare):
    old = run_of(0, [
        ("slower", 11, "moved()", 40), ("slower", 13, "edited(1)", 50), ("slower", 15, "cut()", 10),
        ("faster", 21, "b()", 500), ("steady", 31, "c()", 300), ("dropped", 41, "d()", 100)])
    new = run_of(5, [
        ("slower", 12, "moved()", 60), ("slower", 13, "edited(2)", 1440),
        ("faster", 21, "b()", 150), ("steady", 31, "c()", 300), ("added", 51, "e()", 50)])
    return compare(old, new)


def test_functions_that_moved_are_matched_and_ranked_by_change(comparison):
    assert comparison.texts("#types button") == ["CPU 2.00 s +100.0%"]
    assert [(row[0], row[-1]) for row in comparison.cells("#functions tbody tr")] == [
        ("+1.40 s", "slower a.lua:15"), ("+50.0 ms", "added a.lua:55"), ("0 ns", "main a.lua:6"),
        ("0 ns", "steady a.lua:35"), ("−100 ms", "dropped a.lua:40"), ("−350 ms", "faster a.lua:25")
    ]


def test_lines_are_matched_by_text_and_then_by_place(comparison):
    assert [row[1:] for row in comparison.cells(".lines:first-child tbody tr")] == [
        ["+20.0 ms", "17", "moved()"], ["+1.39 s", "18", "edited(2)"],
        ["−10.0 ms", "was 15", "cut()"]]


def test_frames_are_red_or_blue_by_their_change(comparison):
    slower, steady, faster = (comparison.colour_at(share, 2) for share in (0.4, 0.8, 0.93))
    assert slower[0] - slower[2] > 80 and faster[2] - faster[0] > 80
    assert abs(steady[0] - steady[2]) < 15
    assert comparison.frame_at(0.4, 2) == "slower a.lua:15 100 ms → 1.50 s +1.40 s (×15)"


def test_old_widths_show_what_is_gone_and_equal_totals_compare_shares(comparison):
    comparison.press("b")
    assert comparison.frame_at(0.85, 2) == "dropped a.lua:40 100 ms → 0 ns −100 ms (gone)"
    comparison.press("s")
    assert comparison.frame_at(0.6, 2) == "steady a.lua:35 600 ms → 300 ms −300 ms (−50.0%)"


def test_an_anonymous_function_is_matched_though_its_name_holds_its_line(compare):
    page = compare(*([([At(Function(f"<anonymous:{line}>", "a.lua", line), line, "f()")], [MS], {})]
                     for line in (3, 8)))
    assert page.names() == ["<anonymous:8>"]
