"""Writes `arguments.tsv`: what may be written in each type's block, as the real provider has it."""

import json
import pickle
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import msgpack

import learn
import provider
from plugin import Fields, Plugin, Refusal, check, dynamic
from schemas import Names
from validation import Argument, Validation, nested, sample, whole

HEADING = "# Written by tools/catalog/arguments.py. A type or a row's number; its arguments and rules, or its words.\n"
UNKNOWN = msgpack.ExtType(0, b"\0")
FORMS = {"one": "", "list": "l", "map": "m", "block": "b"}
ITEMS = {"": "", "string": "", "number": "n", "fraction": "f", "bool": "s"}
MOST_COMPLAINTS = 5
SIGNS = {"one": "^", "any": "|", "needs": "&", "not": "-"}

Relations = set[tuple[str, Names, frozenset[Names]]]
Learned = tuple[dict[Names, Argument], Relations]


def planned(it: Validation, values: dict[Names, Any], holder: Names) -> dict[str, Any] | str:
    """The block at `holder` in the plan that creates the resource, or why there is none."""
    if not it.plugin.process:
        it.plugin.start()
    written = [dynamic(whole(it.block, nested(values)))]
    request = Fields(first=[it.name.encode()], second=[dynamic(None)], third=written, fourth=written)
    try:
        answer = it.plugin.call("PlanResourceChange", request, 20)
        check(answer.fourth)
        block = msgpack.unpackb(Fields.FromString(answer.first[0]).first[0])
        for name in holder:
            block = block[name][0]
        return dict(block)
    except (Refusal, IndexError, TypeError) as error:
        return str(error)


def with_required(it: Validation, values: dict[Names, Any], wanted: Names) -> dict[Names, Any]:
    chosen = it.closure([wanted]) | values.keys()
    for names, own in it.arguments.items():
        if own.is_required and (len(names) == 1 or names[:-1] in chosen):
            chosen.add(names)
    return {
        names: sample(it.arguments[names], next(iter(it.arguments[names].words), None)) for names in chosen
    } | values


def attempts(it: Validation, values: dict[Names, Any], complaint: str) -> Iterator[dict[Names, Any]]:
    """Changes that may answer a complaint. Most checks pass over an unknown value."""
    yield values | {names: UNKNOWN for names in values if it.arguments[names].form == "one"}
    for names, own in it.arguments.items():
        if re.search(rf"\b{names[-1]}\b", complaint, re.I) and (len(names) == 1 or names[:-1] in values):
            yield with_required(it, values, names)
            yield from (values | {names: sample(own, word)} for word in own.words[:6])


def learn_defaults(it: Validation) -> None:
    """Plans each block with little but what it requires. What else the plan has is a default, or is computed."""
    for holder in [(), *(names for names, own in it.arguments.items() if own.form == "block")]:
        values = with_required(it, {}, holder)
        block = planned(it, values, holder)
        heard: set[object] = set()
        pending = [(values, block)]
        while pending and isinstance(block, str) and len(heard) < MOST_COMPLAINTS and "UNAVAILABLE" not in heard:
            start, complaint = pending.pop()
            heard.add(complaint)
            for values in attempts(it, start, str(complaint)):
                if not isinstance(block := planned(it, values, holder), str):
                    break
                if block not in heard | {said for _, said in pending}:
                    pending.append((values, block))
        if isinstance(block, str):
            print(f"{it.name} {'.'.join(holder)}: {block[:100]!r}", file=sys.stderr, flush=True)
        for names, own in it.arguments.items():
            if names[:-1] != holder or own.is_required:
                continue
            if isinstance(block, str) or names in values:
                own.flags += "*" * (own.form == "one" and not own.is_computed)
            else:
                value = block[names[-1]]
                own.is_computed |= isinstance(value, msgpack.ExtType)
                own.default = value if isinstance(value, str | int | float) and value else None


def validated(plugin: Plugin, name: str, block: Any) -> Learned:
    it = Validation(plugin, name, block)
    it.learn_relations()
    it.learn_values()
    it.learn_counts()
    learn_defaults(it)
    return it.arguments, it.relations


class Laboratory(learn.Laboratory):
    def resource_id(self, name: str) -> str:
        """The docs give several parts of an ID one name, which would not tell them apart."""
        segments = super().resource_id(name).split("/")
        for at in range(4, len(segments), 2):
            if sum(it.lower() == segments[at].lower() for it in segments) > 1 and segments[at] != "default":
                segments[at] = f"name{at}"
        return "/".join(segments)

    def parts_of_id(self, name: str) -> dict[str, str]:
        """Has the provider read a resource, and finds the names and the parents of its ID in the state."""
        experiments = self.experiments(name, explore=False)
        segments = experiments.stage.id.split("/")
        parts: dict[str, str] = {}
        for at in range(2, len(segments), 2):
            back = len(segments) - 1 - at
            parts |= {"/".join(segments[: at + 1]).lower(): f"/{back}", segments[at].lower(): f"${back}"}
        state = experiments.trials[0].state if experiments.trials else {}
        # The provider's own tenant has the same GUID as the subscription.
        own = {key: str(it).lower() for key, it in state.items() if it != provider.GUID or "subscription" in key}
        return {key: parts[text] for key, text in own.items() if text in parts}


def kept(file: Path | None, make: Callable[..., Any], *given: Any) -> Any:
    if file and file.exists():
        return pickle.loads(file.read_bytes())
    made = make(*given)
    if file:
        file.write_bytes(pickle.dumps(made))
    return made


class Table:
    """Many types have the same blocks and lists of words, so each is a numbered row that is written once."""

    def __init__(self) -> None:
        self.shared: dict[str, int] = {}
        self.rows: list[str] = []

    def share(self, cells: list[str]) -> str:
        return f"@{self.shared.setdefault(chr(9).join(cells), len(self.shared))}"

    def cells(self, learned: Learned, holder: Names) -> list[str]:
        arguments, relations = learned
        rules = set()
        for kind, own, rest in relations:
            if own[:-1] == holder:
                paths = sorted(rest) if kind in ("one", "any") else [own, *sorted(rest - {own})]
                paths = sorted(paths) if kind == "not" else paths
                rules.add(" ".join([SIGNS[kind], *(".".join(names) for names in paths)]))
        members = (it for names, it in sorted(arguments.items()) if names[:-1] == holder)
        return [*(self.cell(learned, it) for it in members), *sorted(rules)]

    def cell(self, learned: Learned, it: Argument) -> str:
        flags = "!" * it.is_required + "?" * it.is_computed + "~" * it.is_deprecated + it.flags
        code = FORMS[it.form] + ITEMS[it.item] + flags
        words = [it.names[-1] + (f":{code}" if code else ""), *it.checks]
        if it.least or it.most:
            words.append(f"#{it.least or ''}..{it.most or ''}")
        if it.form == "block" or it.words:
            words.append(self.share(it.words or self.cells(learned, it.names)))
        if it.default is not None:
            words.append(f"={json.dumps(it.default)}")
        return " ".join(words)

    def add(self, name: str, learned: Learned) -> None:
        self.rows.append("\t".join([name.removeprefix("azurerm_"), *self.cells(learned, ())]))

    def text(self) -> str:
        rows = sorted([*self.rows, *(f"{number}\t{cells}" for cells, number in self.shared.items())])
        return HEADING + "".join(f"{row}\n" for row in rows)


def main() -> None:
    given, table = learn.arguments(__doc__).parse_args(), Table()
    sources = learn.gather(given)
    readable = set(learn.learnable(sources))
    with Laboratory(given, sources) as laboratory:
        for name, it in sorted(sources.schema["resource_schemas"].items()):
            files = [given.trials and given.trials / f"{name}.{end}" for end in ("arguments", "parts")]
            arguments, relations = kept(files[0], validated, laboratory.plugin, name, it["block"])
            parts = kept(files[1], laboratory.parts_of_id, name) if name in readable else {}
            for key in parts.keys() & {names[0] for names in arguments}:
                arguments[key,].checks.append(parts[key])
            table.add(name, (arguments, relations))
    (learn.DATA / "arguments.tsv").write_text(table.text())


if __name__ == "__main__":
    main()
