"""Prints the man page or a shell's completion, made from the command's own --help.

usage: fill_template.py PROGRAM VERSION TEMPLATE

A template's line that ends in @NAME@ is replaced by that part, at the same indentation.
"""

import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from help_page import Flag, Page, Row, read_page

Pages = dict[str, Page]  # by command; "" is vmprof's own


def roff(text: str) -> str:
    escaped = text.replace("\\", r"\e").replace("-", r"\-")
    return r"\&" + escaped if escaped.startswith((".", "'")) else escaped


def roff_term(term: str) -> str:
    """What is typed as it stands is bold, and a placeholder is italic."""
    def styled(word: re.Match[str]) -> str:
        return rf"\f{'I' if word[0].isupper() else 'B'}{roff(word[0])}\fR"

    return re.sub(r"[A-Z]+|[-a-z]+", styled, term)


def man_rows(rows: list[Row]) -> Iterator[str]:
    for row in rows:
        yield from [".TP", roff_term(row.term), roff(row.text)]


def man_synopsis(pages: Pages) -> Iterator[str]:
    for command in pages[""].commands:
        yield from map(roff_term, pages[command.term].usages)
    yield roff_term("vmprof [COMMAND] --help")
    yield roff_term("vmprof --version")


def man_commands(pages: Pages) -> Iterator[str]:
    for command in pages[""].commands:
        page = pages[command.term]
        summary, *closing = page.paragraphs
        yield from [f".SS vmprof {command.term}", roff(summary + "."), *map(roff, closing)]
        yield from man_rows([*page.arguments, *(f for f in page.flags if "--help" not in f.names)])


def bash_words(pages: Pages) -> Iterator[str]:
    for name, page in pages.items():
        words = [command.term for command in page.commands]
        for flag in page.flags:
            if not flag.value or flag.is_value_optional:
                words.append(flag.names[-1])
            if flag.value:
                words.append(flag.names[-1] + "=")
        yield f"{shlex.quote(name)}) words={shlex.quote(' '.join(words))} ;;"


def bash_value(flag: Flag) -> str:
    if flag.choices:
        return f"_vmprof_{'list' if flag.is_list else 'offer'} '{' '.join(flag.choices)}'"
    return {"FILE": "_filedir", "FOLDER": "_filedir -d"}.get(flag.value, ":")


def bash_values(pages: Pages) -> Iterator[str]:
    for name, page in pages.items():
        for flag in page.flags:
            if flag.value:
                patterns = " | ".join(f"{name}:{each}" for each in flag.names)
                yield f"{patterns}) {bash_value(flag)}; return 0 ;;"


def zsh_value(flag: Flag) -> str:
    if flag.choices:
        words = " ".join(flag.choices)
        return f"_sequence compadd - {words}" if flag.is_list else f"({words})"
    return {"FILE": "_files", "FOLDER": "_files -/"}.get(flag.value, " ")


def zsh_specs(flag: Flag) -> Iterator[str]:
    """In the syntax of _arguments."""
    def escaped(text: str) -> str:
        return re.sub(r"[][:\\]", r"\\\g<0>", text)

    times = "*" if flag.is_repeatable else f"({' '.join(flag.names)})"
    for name in flag.names:
        joint = value = ""
        if flag.value:
            joint = "=-" if flag.is_value_attached else "=" if name.startswith("--") else "+"
            value = f"{'::' if flag.is_value_optional else ':'}{escaped(flag.value)}:"
            value += zsh_value(flag)
        yield f"{times}{name}{joint}[{escaped(flag.text)}]{value}"


def zsh_flags(pages: Pages) -> Iterator[str]:
    for name, page in pages.items():
        yield f"{shlex.quote(name)}) flags=("
        yield from (f"  {shlex.quote(spec)}" for flag in page.flags for spec in zsh_specs(flag))
        yield ") ;;"


def zsh_commands(pages: Pages) -> Iterator[str]:
    return (shlex.quote(f"{command.term}:{command.text}") for command in pages[""].commands)


PARTS = {part.__name__.upper(): part for part in
         [man_synopsis, man_commands, bash_words, bash_values, zsh_flags, zsh_commands]}


def main(program: str, version: str, template: str) -> None:
    pages = {"": read_page(program)}
    pages |= {command.term: read_page(program, command.term) for command in pages[""].commands}

    def part_for(line: re.Match[str]) -> str:
        return "\n".join(line[1] + text for text in PARTS[line[2]](pages))

    text = Path(template).read_text().replace("@VERSION@", version)
    sys.stdout.write(re.sub(r"^( *).*@(\w+)@$", part_for, text, flags=re.MULTILINE))


if __name__ == "__main__":
    main(*sys.argv[1:])
