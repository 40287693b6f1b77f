"""A line of the mapping language, and what it foresees for a trial. azdrift's comparer is the reference."""

import contextlib
import json
from dataclasses import dataclass, field
from typing import Any

from bodies import ABSENT, Place, at
from schemas import Names

Steps = tuple[Any, ...]
"""A path: names, 0 to pass through a list, FIRST, and a (key, value) pair to keep only what has that value."""
FIRST = -1
ANYTHING = "?*"


@dataclass(frozen=True)
class Rule:
    names: Names
    root: Place
    steps: Steps
    transform: str = ""
    table: dict[str, Any] = field(default_factory=dict)
    absent: frozenset[str] = frozenset()
    default: Any = None
    outer: "Rule | None" = None
    """The repeated block whose elements `steps` start from."""


def is_empty(value: Any) -> bool:
    return value is ABSENT or value in (None, "", [], {})


def word(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return (value if isinstance(value, str) else json.dumps(value, sort_keys=True)).lower()


def flat(values: list[Any]) -> list[Any]:
    return [each for value in values for each in (value if isinstance(value, list) else [value])]


def matches(value: Any, wanted: Any) -> bool:
    return not is_empty(value) and (wanted == ANYTHING or word(value) == word(wanted))


def select(values: list[Any], steps: Steps) -> list[Any]:
    for step in steps:
        if step == FIRST:
            values = [value[0] for value in values if isinstance(value, list) and value]
        elif isinstance(step, tuple):
            values = [value for value in flat(values) if matches(at(value, step[0]), step[1])]
        elif step != 0:
            values = [value[step] for value in flat(values) if isinstance(value, dict) and step in value]
    return values


def in_azure(rule: Rule, scope: Any) -> list[Any]:
    values = [value for value in flat(select([scope], rule.steps)) if not is_empty(value)]
    name, _, argument = rule.transform.partition("=")
    match name:
        case "keys":
            values = [key for value in values if isinstance(value, dict) for key in value]
        case "entries" if argument:
            key, inner = argument.split(",")
            values = [{it[key]: it[inner] for it in values if not is_empty(at(it, (key,))) and inner in it}]
        case "split":
            values = [piece for value in values for piece in str(value).split(argument)]
        case "part":
            separator, index = argument[0], int(argument[2:])
            pieces = (str(value).split(separator) for value in values)
            values = [each[index] for each in pieces if index < len(each)]
    if rule.table:
        table = {key.lower(): value for key, value in rule.table.items()}
        values = [table.get(word(value), table.get("*", value)) for value in values]
    return [value for value in values if not is_empty(value)]


def tidied(value: Any) -> Any:
    """JSON without the members that are not set."""
    if isinstance(value, dict):
        return {key: inner for key, each in value.items() if not is_empty(inner := tidied(each))}
    return [tidied(it) for it in value] if isinstance(value, list) else value


def meaning(rule: Rule, values: list[Any]) -> list[str]:
    values = values or [value for value in flat([rule.default]) if not is_empty(value)]
    if rule.transform == "json":
        with contextlib.suppress(ValueError):
            values = [json.loads(value) if isinstance(value, str) else value for value in values]
        values = [value for value in flat([tidied(it) for it in values]) if not is_empty(value)]
    if rule.transform.startswith("entries="):
        values = [value for value in map(tidied, values) if value]
    if rule.transform.startswith("split"):
        values = [piece.strip() for value in values for piece in str(value).split(rule.transform[-1])]
    words = {word(value).replace(" ", "") if rule.transform == "location" else word(value) for value in values}
    return sorted(words - {"false", "0"})


def scopes(rule: Rule, documents: Any, state: Any) -> tuple[list[Any], list[Any]]:
    """What the rule's two paths start from, on each side."""
    if not rule.outer:
        return [state], [at(documents, rule.root)]
    states, bodies = scopes(rule.outer, documents, state)
    return flat(select(states, own_names(rule.outer))), flat(select(bodies, rule.outer.steps))


def own_names(rule: Rule) -> Names:
    return rule.names[len(rule.outer.names) if rule.outer else 0 :]


def sides(rule: Rule, state: Any, body: Any) -> tuple[list[Any], list[Any]]:
    ours = flat(select([state], own_names(rule)))
    return [value for value in ours if not is_empty(value)], in_azure(rule, body)


def holds(rule: Rule, documents: Any, state: Any) -> bool:
    """Whether a scan would be silent."""
    states, bodies = scopes(rule, documents, state)
    # Where the blocks themselves differ, their own rule answers.
    if len(states) != len(bodies) or len(states) > 2:
        return True
    orders = (bodies, bodies[::-1])
    return any(all(agree(rule, *pair) for pair in zip(states, order, strict=True)) for order in orders)


def agree(rule: Rule, state: Any, body: Any) -> bool:
    ours, theirs = sides(rule, state, body)
    if "in-block" in rule.absent and not any(flat(select([state], own_names(rule)[:-1]))):
        return True
    is_silent = not theirs and not ("emptiable" in rule.absent and meets_empty_list(rule, body))
    if "computed" in rule.absent and not ours or "unknown" in rule.absent and is_silent:
        return True
    return len(ours) == len(theirs) if rule.transform == "blocks" else meaning(rule, ours) == meaning(rule, theirs)


def meets_empty_list(rule: Rule, body: Any) -> bool:
    ends = (end for end, step in enumerate(rule.steps, 1) if isinstance(step, str))
    return any([] in select([body], rule.steps[:end]) for end in ends)


def path_text(steps: Steps) -> str:
    text = ""
    for step in steps:
        if isinstance(step, tuple):
            text += f"[{'.'.join(step[0])}={step[1] if isinstance(step[1], str) else word(step[1])}]"
        elif isinstance(step, str):
            text += f".{step}" if text else step
        elif step == FIRST:
            text += "[0]"
    return text or "."
