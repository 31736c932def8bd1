"""Prints 'N passed, N failed' for a testlog.json. Meson counts programs; this counts cases."""

import json
import re
import sys
from collections import Counter

DOCTEST_SUMMARY = re.compile(r"^\[doctest\] test cases:.*", re.MULTILINE)
PYTEST_SUMMARY = re.compile(r"^=* ?\d+ \w+.* in [\d.]+s.*", re.MULTILINE)


def count_cases(result: dict[str, str]) -> Counter[str]:
    output = result.get("stdout", "")
    summaries = DOCTEST_SUMMARY.findall(output) or PYTEST_SUMMARY.findall(output) or [""]
    cases = Counter[str]()
    for number, outcome in re.findall(r"(\d+) (passed|failed|error)", summaries[-1]):
        cases["passed" if outcome == "passed" else "failed"] += int(number)
    # A crash, a time-out or a sanitizer's report fails a program whatever it printed.
    if result["result"] == "OK":
        cases["passed"] = max(cases["passed"], 1)
    elif result["result"] != "SKIP":
        cases["failed"] = max(cases["failed"], 1)
    return cases


def main(log_path: str) -> None:
    with open(log_path, encoding="utf-8") as log:
        cases = sum((count_cases(json.loads(line)) for line in log), Counter[str]())
    print(f"{cases['passed']} passed, {cases['failed']} failed")


if __name__ == "__main__":
    main(sys.argv[1])
