"""Writes tests/kinds.tsv: the values that Azure's API models offer at each path by which kinds.toml tells twins apart.

python3 tools/catalog/kinds.py --pandora ../pandora.git
"""

import argparse
import tomllib
from collections import defaultdict
from pathlib import Path

import definitions
from models import Models, Shape
from patterns import arm_type

CATALOG = Path(__file__).resolve().parent.parent.parent / "src/catalog"
ANY_TEXT = "*"


def table(name: str) -> dict[str, list[str]]:
    rows = (line.split("\t") for line in (CATALOG / "data" / name).read_text().splitlines() if line[0] != "#")
    return {row[0]: row[1:] for row in rows}


def values(shape: Shape, path: list[str]) -> set[str]:
    """Empty if the model has no such path."""
    if shape.item and shape.kind == "list":
        return values(shape.item, path)
    if shape.kind == "union":
        if path == [shape.tag]:
            return set(shape.fields)
        return {value for variant in shape.fields.values() for value in values(variant, path)}
    if path and shape.kind != "raw":
        return values(shape.fields[path[0]], path[1:]) if path[0] in shape.fields else set()
    return {"true", "false"} if shape.kind == "bool" else set(map(str, shape.values)) or {ANY_TEXT}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--pandora", type=Path, required=True, help="a clone of hashicorp/pandora")
    pandora = parser.parse_args().pandora
    operations, models = definitions.read(pandora), Models(pandora)
    types, arm = table("terraform_types.tsv"), table("arm_types.tsv")
    paths: dict[str, set[str]] = defaultdict(set)
    for name, conditions in tomllib.loads((CATALOG / "data/kinds.toml").read_text())["kinds"].items():
        paths[arm_type(types[name][1])].update(path for condition in conditions for path in condition)
    lines = [f"# type\tpath\tits values at the catalog's api-version, or {ANY_TEXT} for any text"]
    for name in sorted(paths.keys() & arm.keys()):
        gets = [it for it in operations[name] if it.method == "GET" and it.version == arm[name][0]]
        shapes = [models.answer(it) for it in gets]
        for path in sorted(paths[name]):
            offered = {value for shape in shapes for value in values(shape, path.split("."))}
            lines.append("\t".join([name, path, " ".join(sorted(offered))]))
    (CATALOG / "tests/kinds.tsv").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
