"""Gives each Terraform type its class and its pattern."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import patterns
from patterns import NAME, SCOPE

PREFIX = "azurerm_"
WRONG = "/wrong/"


@dataclass
class Row:
    kind: str
    pattern: str = "-"


def answers(complaints: list[str]) -> dict[str, str]:
    """The patterns that the provider spelled out when it was given `WRONG` and the type's name as an ID."""
    found = {}
    for complaint in complaints:
        name = re.search(rf"{WRONG}(\w+)", complaint)
        expected = complaint.partition("Segments are expected")[2].partition("Segments were parsed")[0]
        if name and expected:
            found[name[1]] = patterns.join(map(segment, re.findall(r"\* Segment \d+ - (.*)", expected)))
    return found


def segment(description: str) -> str:
    if fixed := re.search(r"""literal value "(.*)"|Resource Provider \[for example '(.*)'\]""", description):
        return fixed[1] or fixed[2]
    return SCOPE if "scope" in description.lower() and "user specified" not in description else NAME


def derive(answer: str, example: str, is_readable: Callable[[str], bool]) -> Row:
    first, *joined = re.split(r"[|;,](?=/)|\|", example)
    pattern = answer if patterns.is_whole(answer) else patterns.of_example(first)
    if not patterns.is_whole(pattern):
        return Row("data")
    host = pattern
    while patterns.is_child(host) and not is_readable(host):
        host = patterns.parent(host)
    if is_readable(host) and (joined or host != pattern):
        return Row("facet", host)
    return Row("plain", pattern)


def classify(
    deprecated: dict[str, bool],
    answered: dict[str, str],
    examples: dict[str, str],
    is_readable: Callable[[str], bool],
    overrides: dict[str, Any],
) -> dict[str, Row]:
    """`deprecated` has the types of the provider that was asked; `examples` those of other versions too."""
    rows = {
        name: derive(answered.get(name, ""), examples.get(name, ""), is_readable)
        for name in sorted({*deprecated, *examples})
    }

    def override(name: str, row: Row) -> None:
        if PREFIX + name not in rows:
            raise SystemExit(f"overrides.toml names {name}, which no provider version has: remove it there")
        rows[PREFIX + name] = row

    for name, pattern in overrides["plain"].items():
        override(name, Row("plain", pattern.replace("{group}", patterns.GROUP)))
    for host, facets in overrides["facets"].items():
        for name in facets:
            override(name, Row("facet", rows[PREFIX + host].pattern))
    for name in overrides["data"]:
        override(name, Row("data"))

    plain = {name: row for name, row in rows.items() if row.kind == "plain"}
    current = {patterns.arm_type(row.pattern) for name, row in plain.items() if deprecated.get(name) is False}
    for name, row in plain.items():
        is_twin = deprecated.get(name) and patterns.arm_type(row.pattern) in current
        if name not in deprecated or is_twin or name.removeprefix(PREFIX) in overrides["former"]:
            row.kind = "former"
    return rows
