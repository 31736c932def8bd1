import re

import pytest


@pytest.fixture(scope="session")
def code_in(source_dir):
    """code_in(page, language) joins that page's blocks of code."""

    def extract(page, language):
        text = (source_dir / "docs" / page).read_text()
        blocks = re.findall(rf"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)
        assert blocks
        return "\n".join(blocks)

    return extract


@pytest.fixture(scope="session")
def declared_in(source_dir):
    """declared_in(header) is the set of functions that it gives VMPROF_API."""

    def find(header):
        text = (source_dir / "include/vmprof" / header).read_text()
        names = set(re.findall(r"^VMPROF_API\b[^(]*\b(vmprof_\w+)\(", text, re.MULTILINE))
        assert names
        return names

    return find
