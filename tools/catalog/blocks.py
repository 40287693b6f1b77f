"""Asks the provider which values make a block appear in a state that lacks it."""

import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from bodies import ABSENT, Place, at, put
from experiments import Experiments, Trial, filled
from inference import Inference, bare, values_at
from plugin import Crash, Refusal
from rules import FIRST, Rule, flat, holds, in_azure, own_names, select
from schemas import Attribute, Names

MOST_COMBINATIONS = 16
MOST_PLANS = 6
BLANKS = {"text": "", "int": 0, "bool": False}
REFERENCE = re.compile("(?<!client)(?<!tenant)(?<!object)_id$")


class Prober:
    """Reads each member of a block by itself. The provider leaves out many a block that holds only defaults."""

    def __init__(self, experiments: Experiments, attributes: list[Attribute], plan: Callable[[Any, Any], Any]) -> None:
        self.experiments, self.plan = experiments, plan
        self.attributes = {it.names: it for it in attributes}
        inference = Inference(experiments, attributes)
        self.sources, self.repeated = inference.sources, inference.blocks
        self.states = sorted((it.state for it in experiments.trials), key=lambda it: len(filled(it)))

    def probe(self, children: list[str]) -> None:
        stage = self.experiments.stage
        for block in (it.names for it in self.attributes.values() if it.kind == "block"):
            members = [
                (names, place, trial)
                for names, places in self.sources.items()
                for place, trial in list(places.items())[:2]
                if names[: len(block)] == block
                and not self.attributes[names].is_sensitive
                and values_at(trial.state, block)
                and stage.roots[stage.root_of(place) or ()].lower() in ("", *children)
            ]
            if (
                not members
                or self.attributes[block].is_required
                or block in self.repeated
                or not self.can_be_left_out(block)
            ):
                continue
            self.experiments.optional.add(block)
            for names, place, trial in members:
                # One member stands for a repeated block.
                own = names[: len(block) + 1]
                if own == names or own in self.repeated and own not in self.experiments.probes:
                    self.alone(own, place, trial, [it[1] for it in members if it[1] != place])

    def can_be_left_out(self, block: Names) -> bool:
        """Whether a configuration without the block takes it away. A computed block stays."""
        # The provider refuses to plan many a made-up value, and the smallest states have the fewest.
        having = [it for it in self.states if values_at(it, block)][:MOST_PLANS]
        grafted = [it | {block[0]: having[0][block[0]]} for it in self.states[:MOST_PLANS]]
        for state in [*having, *grafted]:
            try:
                return not values_at(self.plan(state, without(state, block)), block)
            except Crash:
                break
            except Refusal:
                continue
        return False

    def alone(self, names: Names, place: Place, trial: Trial, others: list[Place]) -> None:
        experiments, block = self.experiments, names[:-1]
        shapes = dict(experiments.stage.places(trial.documents))
        gates = {
            it.place
            for it in experiments.trials
            if it.kind == "switch" and it.base and values_at(it.base.state, block) and not values_at(it.state, block)
        }
        documents, choices = trial.documents, {}
        for other in others:
            shared = next((end for end, step in enumerate(other) if place[end : end + 1] != (step,)), len(other))
            cut = other[: shared + 1]
            if shared < 2 or cut not in shapes or at(documents, cut) is ABSENT or cut == place[: len(cut)]:
                continue
            if any(it[: len(cut)] == cut for it in gates | experiments.fixed):
                continue
            if shapes[cut].kind == "enum":
                choices[cut] = shapes[cut].values
            else:
                documents = put(documents, cut, False if shapes[cut].kind == "bool" else ABSENT)
        kind = shapes[place].kind if place in shapes else ""
        if kind in ("enum", "bool"):
            choices[place] = shapes[place].values or [True, False]
        # An enum may count as a default only beside certain others, so it proves nothing unless all were tried.
        combinations = list(itertools.islice(itertools.product(*choices.values()), MOST_COMBINATIONS + 1))
        if kind == "enum" and len(combinations) > MOST_COMBINATIONS:
            return
        found = list(self.read(documents, list(choices), combinations[: None if kind == "enum" else 4], trial, block))
        experiments.probes.setdefault(names, []).extend(found)

    def read(
        self, documents: Any, places: list[Place], combinations: list[Any], trial: Trial, block: Names
    ) -> Iterator[Trial]:
        for values in combinations:
            for place, value in zip(places, values, strict=True):
                documents = put(documents, place, value)
            if read := self.experiments.spare_read(documents, without(trial.state, block)):
                yield read


def read_blanks(experiments: Experiments, inference: Inference) -> None:
    """Reads each optional block with every member empty, 0 or off. A switch that only opens the block stays on."""
    members: dict[Names, list[tuple[Rule, str]]] = defaultdict(list)
    for _, rule, kind in inference.rules():
        if not rule.outer and rule.names[:-1] in experiments.optional and not {0, FIRST} & set(rule.steps):
            members[rule.names[:-1]].append((rule, kind))
    for block, rules in members.items():
        base = next((it for it in experiments.trials if not it.kind and values_at(it.state, block)), None)
        places = {(*rule.root, *bare(rule.steps)): BLANKS[kind] for rule, kind in rules if kind in BLANKS}
        if not base or not places or any(at(base.documents, place) is ABSENT for place in places):
            continue
        documents = base.documents
        for place, blank in places.items():
            documents = put(documents, place, blank)
        if trial := experiments.spare_read(documents, without(base.state, block)):
            experiments.blanks[block] = trial


def opens_block(experiments: Experiments, rule: Rule, kind: str) -> bool:
    """Whether even a 0 in Azure is a block in the state, since a switch beside it makes the block appear."""
    blank = experiments.blanks.get(rule.names[:-1])
    if not blank or kind != "int" or rule.absent or not any(isinstance(step, tuple) for step in rule.steps):
        return False
    having = [it for it in [blank, *experiments.trials] if in_azure(rule, at(it.documents, rule.root))]
    return having[:1] == [blank] and all(any(flat(select([it.state], rule.names[:-1]))) for it in having)


def needs_block(experiments: Experiments, attribute: Attribute, rule: Rule, kind: str, is_whole: bool) -> bool:
    """Whether Azure may have this value while the provider reads no block.

    `kind` is that of Azure's value. `is_whole` says that every member of the block has a rule.
    """
    if len(own_names(rule)) == 1:
        return False
    probes = experiments.probes.get(rule.names, [])
    if not all(holds(rule, it.documents, it.state) for it in probes):
        return True
    if REFERENCE.search(rule.names[-1]):
        return False
    # A provider that leaves an old value in the state hides from the trials what else it asks for.
    if "unknown" in rule.absent or not any(values_at(it.state, rule.names) for it in probes):
        return True
    if any(isinstance(step, tuple) for step in rule.steps):
        return False
    # A block that is put together from loose properties has conditions of its own.
    is_an_object = len([step for step in bare(rule.steps) if step != "properties"]) > 1
    # No trial can find the one text or number that the provider takes for Azure's default.
    has_no_default = kind in ("bool", "enum") or attribute.kind in ("list", "block") or attribute.is_required
    # But where it leaves out a block of empty texts, that value is the empty one.
    blank = experiments.blanks.get(rule.names[:-1])
    has_no_default |= kind == "text" and blank is not None and not values_at(blank.state, rule.names[:-1])
    return not (is_whole and is_an_object and has_no_default)


def without(state: Any, block: Names) -> Any:
    inner = [without(it, block[1:]) for it in state[block[0]] or []] if block[1:] else []
    return state | {block[0]: inner}
