"""Reads a --help, as tools/vmprof/cli/help.cpp lays it out."""

import re
import subprocess
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Row:
    term: str
    text: str


@dataclass(frozen=True)
class Flag(Row):
    @property
    def names(self) -> list[str]:
        return re.split(r"\[?=", self.term)[0].split(", ")

    @property
    def value(self) -> str:
        """Its placeholder, or nothing if the flag takes none."""
        value = self.term.partition("=")[2]
        return value.removesuffix("]") if self.is_value_optional else value

    @property
    def is_value_optional(self) -> bool:
        return "[=" in self.term

    @property
    def is_value_attached(self) -> bool:
        """Whether the value must follow an =, and cannot be the next word."""
        return self.term.startswith("--trace")

    @property
    def is_list(self) -> bool:
        return self.value.endswith(",...")

    @property
    def is_repeatable(self) -> bool:
        return self.text.endswith("(repeatable)")

    @property
    def choices(self) -> list[str]:
        listed = re.search(r"(?:: |such as )((?:\w+, )*\w+ or \w+)", self.text)
        return re.split(", | or ", listed[1]) if listed else []


@dataclass
class Page:
    usages: list[str] = field(default_factory=list)
    paragraphs: list[str] = field(default_factory=list)  # the first says what the command does
    commands: list[Row] = field(default_factory=list)
    arguments: list[Row] = field(default_factory=list)
    flags: list[Flag] = field(default_factory=list)


def rows_of(table: str) -> list[list[str]]:
    unwrapped = re.sub(r"\n {3,}", " ", table)
    return [re.split(" {2,}", line.strip()) for line in unwrapped.splitlines()]


def read_page(*command: str) -> Page:
    page = Page()
    for block in subprocess.check_output([*command, "--help"], text=True).split("\n\n"):
        heading, _, table = block.partition("\n")
        if heading == "Usage:":
            page.usages = [usage for [usage] in rows_of(table)]
        elif heading == "Commands:":
            page.commands = [Row(*row) for row in rows_of(table)]
        elif heading == "Arguments:":
            page.arguments = [Row(*row) for row in rows_of(table)]
        elif heading == "Flags:":
            page.flags = [Flag(*row) for row in rows_of(table)]
        else:
            page.paragraphs.append(" ".join(block.split()))
    return page
