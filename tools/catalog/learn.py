"""Learns `mappings.tsv` and `feeds.tsv` from the real provider, by experiment on bodies from Azure's API models."""

import argparse
import multiprocessing
import multiprocessing.util
import os
import pickle
import re
import sys
import time
import tomllib
import traceback
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import arm_types
import definitions
import docs
import feeds
import lines
import lists
import patterns
import provider
import schemas
import twins
from blocks import Prober, read_blanks
from bodies import ABSENT, GROUP, Builder, at, put
from experiments import Experiments, Trial
from inference import Inference
from models import Models, Shape
from plugin import Plugin, complete
from sparse import Thinner
from stage import Server, Stage

HERE = Path(__file__).resolve().parent
DATA = HERE.parent.parent / "src/catalog/data"
MAPPINGS = DATA / "mappings.tsv"
FEEDS = DATA / "feeds.tsv"
OVERRIDES = tomllib.loads((HERE / "overrides.toml").read_text())
SPARSE_BODIES = 18

Learned = tuple[list[lines.Line], list[feeds.Feed]]
UNREADABLE: Learned = [("*", "-", "unreadable", "-")], []


def table(name: str) -> dict[str, list[str]]:
    rows = (line.split("\t") for line in (DATA / name).read_text().splitlines() if not line.startswith("#"))
    return {row[0]: row[1:] for row in rows}


@dataclass
class Sources:
    operations: dict[str, list[definitions.Operation]]
    examples: dict[str, str]
    vendored: set[str]
    schema: Any


def gather(given: argparse.Namespace) -> Sources:
    cache: Path | None = given.cache and given.cache / "sources"
    if cache and cache.exists():
        return Sources(**pickle.loads(cache.read_bytes()))
    with provider.start(given.terraform, given.plugins) as real:
        schema = real.schema()
    examples, vendored = docs.import_examples(given.provider, given.tag), docs.vendored(given.provider, given.tag)
    sources = Sources(definitions.read(given.pandora), examples, vendored, schema)
    if cache:
        cache.parent.mkdir(exist_ok=True)
        cache.write_bytes(pickle.dumps(vars(sources)))
    return sources


def learnable(sources: Sources) -> list[str]:
    """The types that the provider has, and that have a body of their own in Azure's definitions."""
    arm = table("arm_types.tsv").keys() & sources.operations.keys()
    return [
        name
        for name, (kind, pattern) in table("terraform_types.tsv").items()
        if kind in ("plain", "former")
        and name in sources.schema["resource_schemas"]
        and patterns.arm_type(pattern) in arm
    ]


class Laboratory(ExitStack):
    """One provider and one server, which take the types in turn."""

    def __init__(self, given: argparse.Namespace, sources: Sources) -> None:
        super().__init__()
        self.sources, self.server, self.models = sources, Server(), Models(given.pandora)
        self.kept: Path | None = given.trials
        real = self.enter_context(provider.start(given.terraform, given.plugins, self.server.host))
        self.plugin = Plugin(given.plugins, real.environment, sources.schema)
        self.callback(self.plugin.stop)
        self.types, self.arm = table("terraform_types.tsv"), table("arm_types.tsv")
        self.kinds = tomllib.loads((DATA / "kinds.toml").read_text())["kinds"]

    def shape_of(self, path: str) -> Shape | None:
        """At the api-version that azdrift reads, so that no rule names what that version lacks."""
        name = patterns.arm_type(path)
        offered = arm_types.serving(self.sources.operations.get(name, []), path)
        if not offered:
            return None
        version = self.arm[name][0] if name in self.arm else arm_types.best(offered, self.sources.vendored)
        # Of several packages, the provider's has the models that it reads.
        return self.models.answer(
            max(offered, key=lambda it: (it.version == version, it.version, it.package in self.sources.vendored))
        )

    def resource_id(self, name: str) -> str:
        """The last name is that of the example in the docs, since some must be one of a few words."""
        short = name.removeprefix("azurerm_")
        scope = patterns.SUBSCRIPTION if short in OVERRIDES["learned_on_subscription"] else GROUP
        pattern = (
            self.types[name][1]
            .replace(patterns.SCOPE, scope)
            .replace(patterns.SUBSCRIPTION, f"/subscriptions/{provider.GUID}")
        )
        example = self.sources.examples.get(name, "").rstrip("/").split("/")
        names = dict(zip((it.lower() for it in example[1::2]), example[2::2], strict=False))
        words = pattern.split("/")
        for index, each in enumerate(words):
            if each == patterns.NAME:
                words[index] = (
                    re.sub(r"[^\w.;=-]|\d{4,}(?![-\d])", "", names.get(words[index - 1].lower(), "")) or f"name{index}"
                )
        words[-1] = OVERRIDES["last_names"].get(short, words[-1])
        return "/".join(words)

    def experiments(self, name: str, explore: bool = True) -> Experiments:
        block, resource_id = self.sources.schema["resource_schemas"][name]["block"], self.resource_id(name)
        stage = self.server.stage = Stage(resource_id, Builder(name), self.shape_of, self.server.host)
        own_id = OVERRIDES["state_ids"].get(name.removeprefix("azurerm_"), "{id}")
        scope, _, last = patterns.parent(resource_id), *resource_id.rsplit("/", 1)
        blank = complete(block, {"id": own_id.format(id=resource_id, scope=scope, name=last)})
        experiments = Experiments(stage, lambda state: self.plugin.refresh(name, state), blank)
        key = resource_id.lower()
        documents = {key: stage.answer(resource_id)}
        for path, glob in next(iter(self.kinds.get(name, [])), {}).items():
            documents = self.as_kind(experiments, documents, key, path, glob.replace("*", "").replace("?", "x"))
        if base := experiments.settle(documents):
            base = experiments.with_words(base)
            if explore:
                experiments.explore(base)
        return experiments

    def as_kind(self, experiments: Experiments, documents: Any, key: str, path: str, text: str) -> Any:
        """Several types share this ARM type, and `kinds.toml` says which body is this one's."""
        stage = experiments.stage
        for place, shape in list(stage.places(documents)):
            dotted = ".".join(step for step in place[1:] if step != 0).lower()
            tags = [tag for tag in shape.fields if tag.lower() == text.lower()]
            if shape.kind == "union" and f"{dotted}.{shape.tag}".lower().lstrip(".") == path.lower() and tags:
                experiments.fixed.add(place)
                named = {
                    name: value
                    for name, value in at(documents, place).items()
                    if place == (key,) and name in ("id", "name", "location")
                }
                return put(documents, place, stage.builder.variant(shape, tags[0]) | named)
            experiments.fixed |= {place} if dotted == path.lower() else set()
            if dotted == path.lower() and (shape.kind in ("text", "enum", "bool") or not text) and text != "x":
                return put(documents, place, text == "true" if shape.kind == "bool" else text or ABSENT)
        return documents

    def attributes(self, name: str) -> list[schemas.Attribute]:
        return list(schemas.settable(self.sources.schema["resource_schemas"][name]["block"]))

    def sparse(self, name: str, experiments: Experiments, seed: str, count: int) -> list[Trial]:
        if not experiments.trials:
            return []
        return list(Thinner(experiments, self.attributes(name), f"{seed} {name}").trials(count))

    def children(self, name: str) -> list[str]:
        start = self.types[name][1].lower() + "/"
        read = (it.replace("{group}", patterns.GROUP).lower() for it in OVERRIDES["also_read"])
        return [it.removeprefix(start) for it in read if it.startswith(start)]

    def all_trials(self, name: str) -> Experiments:
        kept = self.kept and self.kept / name
        if kept and kept.exists():
            return pickle.loads(kept.read_bytes())  # type: ignore[no-any-return]
        experiments = self.experiments(name)
        experiments.trials += self.sparse(name, experiments, "learn", SPARSE_BODIES)
        if experiments.trials:

            def plan(prior: Any, written: Any) -> Any:
                return self.plugin.plan(name, prior, written, written | {"id": None})[0]

            Prober(experiments, self.attributes(name), plan).probe(self.children(name))
            feeds.find_idle(experiments)
            experiments.lone_words()
            inference = Inference(experiments, self.attributes(name))
            lists.probe(experiments, inference)
            read_blanks(experiments, inference)
        if kept:
            kept.parent.mkdir(exist_ok=True)
            kept.write_bytes(pickle.dumps(experiments))
        return experiments

    def learn(self, name: str) -> Learned:
        started = time.monotonic()
        experiments = self.all_trials(name)
        found, fed = UNREADABLE
        if experiments.trials:
            inference = Inference(experiments, self.attributes(name))
            found = lines.of(experiments, inference, self.attributes(name), self.children(name))
            fed = feeds.of(experiments, inference, found)
        count = sum(line[1] != "-" for line in found)
        error = "" if experiments.trials else " ".join(experiments.error.split())[-300:]
        cost = f"{experiments.reads} reads, {experiments.crashes} crashes, {time.monotonic() - started:.1f} s"
        print(f"{name}: {count} of {len(found)} attributes; {cost} {error}", file=sys.stderr, flush=True)
        return found, fed


laboratory: Laboratory


def open_laboratory(given: argparse.Namespace, sources: Sources) -> None:
    global laboratory
    laboratory = Laboratory(given, sources)
    multiprocessing.util.Finalize(laboratory, laboratory.close, exitpriority=1)


def learn(name: str) -> tuple[str, Learned]:
    try:
        return name, laboratory.learn(name)
    except Exception:
        # One odd model must not cost the whole run.
        print(f"{name}: {traceback.format_exc()}", file=sys.stderr)
        return name, UNREADABLE


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--provider", type=Path, required=True, help="a clone of terraform-provider-azurerm")
    parser.add_argument("--pandora", type=Path, required=True, help="a clone of pandora; its HEAD is read")
    parser.add_argument("--tag", default="v4.74.0", help="the version of the provider in --plugins")
    parser.add_argument("--terraform", type=Path, default=Path(".tools/bin/terraform"))
    parser.add_argument("--plugins", type=Path, default=Path(".tools/terraform/plugins"), help="a provider mirror")
    parser.add_argument("--cache", type=Path, help="a folder that keeps what was read of the clones between runs")
    parser.add_argument("--trials", type=Path, help="a folder that keeps each type's trials, to infer from them again")
    return parser


def rows_by_type(file: Path) -> dict[str, list[Any]]:
    found = defaultdict(list)
    for name, *row in (line.split("\t") for line in file.read_text().splitlines()[1:]):
        found[name].append(tuple(row))
    return found


def write(file: Path, columns: str, by_type: dict[str, list[Any]]) -> None:
    rows = ("\t".join((name, *row)) + "\n" for name, found in by_type.items() for row in found)
    file.write_text("# " + "\t".join(columns.split()) + "\n" + "".join(sorted(rows, key=str.encode)))


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("types", nargs="*", help="learn only these, and keep the other lines")
    given = parser.parse_args()
    sources = gather(given)
    names = given.types or learnable(sources)
    tables, fed = (rows_by_type(file) if given.types else {} for file in (MAPPINGS, FEEDS))
    with multiprocessing.Pool(os.cpu_count(), open_laboratory, (given, sources)) as pool:
        for name, learned in pool.imap_unordered(learn, names):
            tables[name], fed[name] = learned
        pool.close()
        pool.join()
    for short, twin in OVERRIDES["twins"].items():
        name = f"azurerm_{short}"
        tables[name] = twins.mirror(tables, name, twin, sources.schema)
        fed[name] = twins.unmirrored(fed.get(name, []), tables[name], twin)
    write(MAPPINGS, "type attribute path transform absent", tables)
    write(FEEDS, "type attribute paths", fed)


if __name__ == "__main__":
    main()
