"""Writes read_only.tsv: the places in each type's body that only Azure writes.

Pandora's models do not say which those are. Bicep's types, which come from the same definitions, do.

python3 tools/catalog/read_only.py --bicep ../bicep-types-az.git
"""

import argparse
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import repository

DATA = Path(__file__).parent.parent.parent / "src/catalog/data"
READ_ONLY = 2
DEEPEST = 7
# azdrift leaves these out of every body.
EVERYWHERE = {"provisioningstate", "etag", "resourceguid", "systemdata", "privateendpointconnections"}
OF_THE_TOP = {"id", "name", "type", "apiversion"}


def target(reference: Any) -> int:
    return int(reference["$ref"].removeprefix("#/"))


def places(types: list[Any], at: int, above: tuple[str, ...], outer: tuple[int, ...]) -> Iterator[tuple[str, bool]]:
    """Each path in the type at that index, and whether it is read-only."""
    own = types[at]
    fields = own.get("properties") or own.get("baseProperties") or {}
    # The network's models embed whole resources where Azure sends only a reference.
    is_reference = bool(above) and {"id", "properties"} <= set(fields) and ("location" in fields or len(above) > 2)
    if at in outer or len(above) == DEEPEST or is_reference:
        return
    variants = own["elements"].values() if own["$type"] == "DiscriminatedObjectType" else []
    for inner in [*variants, *filter(None, [own.get("itemType")])]:
        yield from places(types, target(inner), above, (*outer, at))
    for name, field in fields.items():
        path = (*above, name.lower())
        if path[-1] in EVERYWHERE or not above and path[0] in OF_THE_TOP or re.search("[.() ]", name):
            continue
        # A resource's ID is read-only in its own model, and is how a reference to it is written.
        is_read_only = bool(field["flags"] & READ_ONLY) and name != "id"
        yield ".".join(path), is_read_only
        if not is_read_only:
            yield from places(types, target(field["type"]), path, (*outer, at))


def folded(paths: list[list[str]]) -> str:
    """As a tree: `a(b c) d`."""
    below = defaultdict(list)
    for first, *rest in paths:
        below[first].append(rest)
    return " ".join(name if [] in rests else f"{name}({folded(rests)})" for name, rests in below.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--bicep", type=Path, required=True, help="a clone of Azure/bicep-types-az")
    bicep = parser.parse_args().bicep
    rows = (line.split("\t") for line in (DATA / "arm_types.tsv").read_text().splitlines() if line[0] != "#")
    versions, reader = {row[0]: row[1] for row in rows}, repository.Reader(bicep)
    best: dict[str, tuple[tuple[bool, bool, str], str]] = {}
    for file in repository.names(bicep, "HEAD", "generated"):
        for each in reader.read(f"HEAD:{file}") if file.endswith("/types.json") else ():
            if each["$type"] != "ResourceType":
                continue
            name, _, version = each["name"].lower().partition("@")
            # A type that the catalog lacks is read at its newest stable version.
            rank = (version == versions.get(name), "preview" not in version, version)
            if (name in versions or name.count("/") == 1) and (name not in best or rank > best[name][0]):
                best[name] = rank, file
    wanted = defaultdict(set)
    for name, ((_, _, version), file) in best.items():
        wanted[file].add(f"{name}@{version}")
    lines = []
    for file, names in wanted.items():
        types = reader.read(f"HEAD:{file}")
        for each in (it for it in types if it["$type"] == "ResourceType" and it["name"].lower() in names):
            found = set(places(types, target(each["body"]), (), ()))
            # What one variant lets be written is writable.
            paths = sorted(path for path, is_read_only in found if is_read_only and (path, False) not in found)
            if each["writableScopes"]:
                lines.append(
                    f"{each['name'].lower().partition('@')[0]}\t{folded([it.split('.') for it in paths]) or '-'}"
                )
    (DATA / "read_only.tsv").write_text("\n".join(["# type\tread-only paths, as a tree", *sorted(set(lines))]) + "\n")


if __name__ == "__main__":
    main()
