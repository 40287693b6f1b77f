"""Writes `planning.tsv`: which changes the real provider plans as a replacement, and which it may not plan at all."""

import argparse
import re
import sys
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import provider
import repository
import schemas
from plugin import Crash, Plugin, Refusal, complete

DATA = Path(__file__).parents[2] / "src/catalog/data"
HEADING = (
    "# Written by tools/catalog/planning.py. Type; its attributes that replace it, are respelled, are deprecated;"
    " the names that replace it in another case.\n"
)
RESPELLINGS = {
    "case": ("abc", "ABC"),
    "spaces": ("abc", " abc "),
    "json": ('{"a":1}', '{ "a": 1 }'),
    "xml": ("<a><b/></a>", "<a>\n  <b/>\n</a>"),
    "time": ("2030-01-01T00:00:00Z", "2030-01-01T01:00:00+01:00"),
}
ID = f"/subscriptions/{provider.GUID}/resourceGroups/a"


def documented(clone: Path, tag: str) -> dict[str, set[str]]:
    """The arguments of each type that its page says force a new resource, with no condition."""
    pages = repository.texts(clone, tag, repository.names(clone, tag, "website/docs/r"))
    sentence = re.compile(r"^[*-] +`(\w+)`.*Changing this (?:will )?forces? a new [^.`]*(?:\.|$)", re.M | re.I)
    return {"azurerm_" + Path(path).name.partition(".")[0]: set(sentence.findall(text)) for path, text in pages.items()}


def conditional(clone: Path, tag: str) -> dict[str, set[str]]:
    """The attributes of each type that force a replacement only if the provider's own code decides so."""
    files = [path for path in repository.names(clone, tag, "internal/services") if path.endswith("_resource.go")]
    call = re.compile(r'ForceNew\w*\("([\w.]+)"')
    return {
        "azurerm_" + Path(path).name.removesuffix("_resource.go"): {it.replace(".0", "") for it in call.findall(text)}
        for path, text in repository.texts(clone, tag, files).items()
    }


def compared(name: str, lines: list[list[str]]) -> dict[str, set[str]]:
    """The words of each compared attribute's transform."""
    own = (line for line in lines if any(fnmatchcase(name, glob) for glob in line[0].split(",")))
    last = {attribute.replace("[]", ""): (path, words) for _, attribute, path, words, _ in own}
    return {attribute: set(words.split()) for attribute, (path, words) in last.items() if path != "-"}


def respellings(words: set[str]) -> Iterator[tuple[str, str]]:
    """Those that a scan would take for a difference."""
    if words & {"json", "location"}:
        return
    yield from (pair for kind, pair in RESPELLINGS.items() if kind != "case" or words & {"exact", "pieces"})


def sample(kind: Any, second: bool = False) -> Any:
    match kind:
        case ["list" | "set", inner]:
            return [sample(inner, second)]
        case ["map", inner]:
            return {"key": sample(inner, second)}
        case ["object", members]:
            return {name: sample(inner, second) for name, inner in members.items()}
    return {"bool": second, "number": 1 + second}.get(kind, "b" if second else "a")


def least(block: Any, names: schemas.Names) -> dict[str, Any]:
    """What is required, and the blocks on the way to `names`."""
    values = {name: sample(it["type"]) for name, it in block.get("attributes", {}).items() if it.get("required")}
    for name, nested in block.get("block_types", {}).items():
        if nested.get("min_items") or names[:1] == (name,):
            values[name] = [least(nested["block"], names[1:] if names[:1] == (name,) else ())]
    return values


def leaves(block: Any, outer: schemas.Names = ()) -> Iterator[tuple[schemas.Names, Any]]:
    for name, it in block.get("attributes", {}).items():
        if it.get("optional") or it.get("required"):
            yield (*outer, name), it
    for name, nested in block.get("block_types", {}).items():
        if nested["nesting_mode"] != "single":
            yield from leaves(nested["block"], (*outer, name))


def put(values: Any, names: schemas.Names, value: Any) -> Any:
    return values | {names[0]: [put(values[names[0]][0], names[1:], value)] if names[1:] else value}


def at(values: Any, names: schemas.Names) -> Any:
    return at(values[names[0]][0], names[1:]) if names[1:] else values[names[0]]


class Probe:
    """Changes one attribute of a resource that has little else."""

    def __init__(self, plugin: Plugin, name: str, block: Any, names: schemas.Names, first: Any) -> None:
        self.plugin, self.name, self.names = plugin, name, names
        self.written = put(complete(block, least(block, names)), names, first)
        self.state = plugin.plan(name, None, self.written, self.written)[0] | {"id": ID}

    def change(self, old: Any, new: Any) -> tuple[Any, bool]:
        """The planned value, and whether it forces a replacement."""
        sides = (put(self.state, self.names, old), put(self.state, self.names, new), put(self.written, self.names, new))
        planned, forcing = self.plugin.plan(self.name, *sides)
        # A change in a set is laid to the whole set.
        return at(planned, self.names), any(f"{'.'.join(self.names)}.".startswith(f"{it}.") for it in forcing)


def learn(plugin: Plugin, name: str, block: Any, said: set[str], mapped: dict[str, set[str]]) -> list[set[str]]:
    """A replacement needs both the docs and the plan, since made-up values meet conditions that real ones do not."""
    replacing, respelled, has_crashed = set(), set(), False
    for names, attribute in leaves(block):
        path, kind = ".".join(names), attribute["type"]
        pair = sample(kind), sample(kind, True)
        is_said = names[-1] in said and (len(names) == 1 or path in mapped)
        variants = list(respellings(mapped[path])) if path in mapped and kind == "string" else []
        if not is_said and not variants:
            continue
        # Where the provider refuses made-up values, the docs decide. They do not say which block an argument is in.
        replaces = is_said and len(names) == 1
        try:
            if not has_crashed:
                probe = Probe(plugin, name, block, names, pair[0])
                replaces = is_said and probe.change(*pair)[1] and probe.change(*reversed(pair))[1]
                if any(probe.change(old, new)[0] == old for old, new in variants):
                    respelled.add(path)
        except (Refusal, IndexError) as error:
            has_crashed = isinstance(error, Crash)
            print(f"{name} {path}: {str(error)[:100]!r}", file=sys.stderr, flush=True)
        if replaces:
            replacing.add(path)
    deprecated = {".".join(names) for names, attribute in leaves(block) if attribute.get("deprecated")}
    return [replacing, respelled, deprecated & mapped.keys()]


def exact(plugin: Plugin, name: str, block: Any, replacing: set[str]) -> set[str]:
    """The names among `replacing` for which another case is enough to plan a replacement."""
    found, lower, upper = set(), *RESPELLINGS["case"]
    try:
        for path in sorted(it for it in replacing if re.fullmatch(r"(\w+_)?name", it)):
            probe = Probe(plugin, name, block, (path,), lower)
            if probe.change(lower, upper)[1] and probe.change(upper, lower)[1]:
                found.add(path)
    except (Refusal, IndexError) as error:
        print(f"{name}: {str(error)[:100]!r}", file=sys.stderr, flush=True)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--provider", type=Path, required=True, help="a clone of terraform-provider-azurerm")
    parser.add_argument("--tag", default="v4.74.0", help="the version of the provider in --plugins")
    parser.add_argument("--terraform", type=Path, default=Path(".tools/bin/terraform"))
    parser.add_argument("--plugins", type=Path, default=Path(".tools/terraform/plugins"), help="a provider mirror")
    given = parser.parse_args()
    said, unsure, rows = documented(given.provider, given.tag), conditional(given.provider, given.tag), []
    texts = ((DATA / file).read_text().splitlines() for file in ("mappings.tsv", "overrides.tsv"))
    lines = [line.split("\t") for text in texts for line in text if line and not line.startswith("#")]
    with provider.start(given.terraform, given.plugins) as terraform:
        schema = terraform.schema()
        plugin = Plugin(given.plugins, terraform.environment, schema)
        try:
            for name, it in sorted(schema["resource_schemas"].items()):
                found = learn(plugin, name, it["block"], said.get(name, set()), compared(name, lines))
                found[0] -= unsure.get(name, set())
                found.append(exact(plugin, name, it["block"], found[0]))
                if any(found):
                    rows.append("\t".join([name, *(" ".join(sorted(each)) or "-" for each in found)]) + "\n")
        finally:
            plugin.stop()
    (DATA / "planning.tsv").write_text(HEADING + "".join(rows))


if __name__ == "__main__":
    main()
