"""Writes the catalog's two tables, and the fixture that tests them."""

import argparse
import tomllib
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import astuple
from pathlib import Path

import arm_types
import definitions
import docs
import patterns
import provider
import terraform_types

HERE = Path(__file__).resolve().parent
CATALOG = HERE.parent.parent / "src/catalog"
# The first is the version of the provider that is asked. Where their docs differ, the earlier in this list wins.
TAGS = ("v4.74.0", "v5.2.0", "v3.117.1", "v2.99.0", "v1.44.0")


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/catalog", description=__doc__)
    parser.add_argument("--provider", type=Path, required=True, help="a clone of terraform-provider-azurerm")
    parser.add_argument("--pandora", type=Path, required=True, help="a clone of pandora; its HEAD is read")
    parser.add_argument("--terraform", type=Path, default=Path(".tools/bin/terraform"))
    parser.add_argument("--plugins", type=Path, default=Path(".tools/terraform/plugins"), help="a provider mirror")
    given = parser.parse_args()

    overrides = tomllib.loads((HERE / "overrides.toml").read_text())
    operations = definitions.read(given.pandora)
    for operation in definitions.undefined(overrides["undefined"]):
        operations[patterns.arm_type(operation.path)].append(operation)
    examples: dict[str, str] = {}
    for tag in TAGS:
        for name, example in docs.import_examples(given.provider, tag).items():
            examples[name] = examples.get(name) or example
    with provider.start(given.terraform, given.plugins) as real:
        deprecated = real.types()
        answered = terraform_types.answers(real.complaints({name: terraform_types.WRONG + name for name in deprecated}))

    def is_readable(pattern: str) -> bool:
        offered = operations[patterns.arm_type(pattern)]
        return any(arm_types.serving(offered, path) for path in patterns.placements(pattern))

    types = terraform_types.classify(deprecated, answered, examples, is_readable, overrides)
    wanted = defaultdict(set)
    unmanaged = (pattern.replace("{group}", patterns.GROUP) for pattern in overrides["also_read"])
    for pattern in (*(row.pattern for row in types.values() if row.kind != "data"), *unmanaged):
        wanted[patterns.arm_type(pattern)].add(pattern)
    vendored = docs.vendored(given.provider, TAGS[0])
    chosen = {name: arm_types.choose(name, wanted[name], operations[name], vendored, overrides) for name in wanted}
    arm = {name: row for name, row in chosen.items() if row}

    write("data/terraform_types.tsv", "type\tclass\tID pattern", ((name, *astuple(row)) for name, row in types.items()))
    write(
        "data/arm_types.tsv", "type\tapi-version\tlisting\tlife", ((name, *astuple(row)) for name, row in arm.items())
    )
    write("tests/gets.tsv", "type\tpath\tapi-versions", (row for name in arm for row in gets(name, operations[name])))
    print(f"{len(types)} Terraform types {dict(Counter(row.kind for row in types.values()))}, {len(arm)} ARM types")
    print(f"The provider spelled out {len(answered)} patterns. The definitions have no GET for:")
    print(*sorted(chosen.keys() - arm.keys()), sep="\n")


def gets(name: str, operations: list[definitions.Operation]) -> Iterable[tuple[str, ...]]:
    """Every GET of this type that needs no filter, whichever version was chosen."""
    versions = defaultdict(set)
    for each in operations:
        if each.method == "GET" and not each.needs_options:
            versions[each.path.lower()].add(each.version)
    return ((name, path, " ".join(sorted(offered))) for path, offered in versions.items())


def write(path: str, heading: str, rows: Iterable[tuple[str, ...]]) -> None:
    (CATALOG / path).write_text(f"# {heading}\n" + "".join("\t".join(row) + "\n" for row in sorted(rows)))


if __name__ == "__main__":
    main()
