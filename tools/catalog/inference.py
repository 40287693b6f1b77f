"""Turns a type's trials into rules. A rule is kept only if it foresees every trial."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from bodies import ABSENT, MARK, Place, at
from experiments import UNKNOWN_WORD, Experiments, Trial, is_leaf
from rules import (
    ANYTHING,
    FIRST,
    Rule,
    Steps,
    flat,
    holds,
    in_azure,
    is_empty,
    meaning,
    own_names,
    scopes,
    select,
    sides,
    word,
)
from schemas import Attribute, Names

TEXT_TRANSFORMS = ("", "location", "split=,", "json", "part=/,-1", "part=_,0", "part=_,1")
MOST_GUARDS = 3
MOST_GATES = 2
MOST_CHOICES = 12


def values_at(state: Any, names: Names) -> list[Any]:
    return [value for value in flat(select([state], names)) if not is_empty(value)]


class Inference:
    def __init__(self, experiments: Experiments, attributes: list[Attribute]) -> None:
        self.stage, self.trials, self.unions = experiments.stage, experiments.trials, experiments.unions
        self.is_own = experiments.is_own
        self.attributes = [it for it in attributes if not it.is_sensitive]
        self.leaves = [it for it in attributes if it.kind != "block"]
        self.blocks: dict[Names, tuple[Place, Rule | None]] = {}
        """Each repeated block with Azure's list for it, and its rule if one holds."""
        self.kinds: dict[Place, str] = {}
        self.sources = self.find_sources()
        for block in (it for it in self.attributes if it.kind == "block"):
            self.link(block)

    def rules(self) -> list[tuple[Attribute, Rule, str]]:
        """Each with the kind of the value that it reads."""
        found = []
        for attribute in (it for it in self.leaves if not it.is_sensitive):
            fits = [
                (fit, place)
                for place, trial in self.candidates(attribute).items()
                if (fit := self.best(attribute, place, trial))
            ]
            if fits:
                rule, place = min(fits, key=lambda it: weakness(it[0]))
                found.append((attribute, rule, self.kinds.get(place, "enum")))
        found = self.told_apart(found)
        used = {rule.names[:end] for _, rule, _ in found for end in range(len(rule.names))}
        for block in self.attributes:
            if block.names in used and (linked := self.blocks.get(block.names, ((), None))[1]):
                found.append((block, linked, "list"))
        return found

    def told_apart(self, found: list[tuple[Attribute, Rule, str]]) -> list[tuple[Attribute, Rule, str]]:
        """Where several attributes copy one place, something that no trial varied may choose between them."""

        def source(attribute: Attribute, rule: Rule) -> str:
            steps = tuple(0 if step == FIRST and attribute.kind == "list" else step for step in rule.steps)
            return repr((rule.root, rule.outer and rule.outer.names, steps, rule.transform, rule.table))

        readers = Counter(source(attribute, rule) for attribute, rule, _ in found)
        picks = {
            (*bare(rule.steps[:end]), *step[0])
            for _, rule, _ in found
            for end, step in enumerate(rule.steps)
            if isinstance(step, tuple)
        }
        kept = []
        for attribute, rule, kind in found:
            is_shared = readers[source(attribute, rule)] > 1
            is_in_list = 0 in rule.steps[:-1] or FIRST in rule.steps and attribute.kind == "list"
            is_unfiltered = is_in_list and not any(isinstance(step, tuple) for step in rule.steps)
            # Where the provider picks elements by a value, the first one's says nothing.
            is_picked = FIRST in rule.steps and bare(rule.steps) in picks
            if not (is_shared and is_unfiltered or is_picked):
                kept.append((attribute, replace(rule, absent=rule.absent | {"computed"}) if is_shared else rule, kind))
        return kept

    def link(self, block: Attribute) -> None:
        """A block is repeated if it grows with one of Azure's lists."""
        for trial in (it for it in self.trials if it.kind == "more" and it.base):
            assert trial.base
            before, after = (select([it.state], block.names) for it in (trial.base, trial))
            if len(before) == len(after) == 1 and len(before[0] or []) == 1 and len(after[0] or []) == 2:
                place = (*trial.place, 0)
                # A path takes a list of lists for one list, so it cannot count the outer one's elements.
                if isinstance(at(trial.documents, place), list):
                    self.blocks[block.names] = (place, None)
                    return
                fits = (
                    self.fit(replace(rule, transform="blocks"), block, place, trial)
                    for rule in self.drafts(block, place, trial)
                )
                rule = min(filter(None, fits), key=weakness, default=None)
                if rule or block.names not in self.blocks:
                    self.blocks[block.names] = (place, rule)
                if rule:
                    return

    def find_sources(self) -> dict[Names, dict[Place, Trial]]:
        """The places that may feed each attribute, each with a trial that shows it."""
        marked: dict[str, Place] = {}
        for trial in (it for it in self.trials if not it.kind or it.place[:-1] in self.unions):
            for place, shape in self.stage.places(trial.documents):
                if is_leaf(shape) and self.is_own(place):
                    self.kinds[place] = shape.kind
                    marked |= dict.fromkeys(MARK.findall(str(at(trial.documents, place))), place)
        found: dict[Names, dict[Place, Trial]] = defaultdict(dict)
        for trial in (it for it in self.trials if it.kind in ("", "switch", "absent")):
            tops = {name for name, value in trial.state.items() if not trial.base or value != trial.base.state[name]}
            for attribute in (it for it in self.leaves if it.names[0] in tops):
                values = values_at(trial.state, attribute.names)
                marks = [mark for mark in MARK.findall(str(values)) if mark in marked]
                for mark in marks:
                    found[attribute.names].setdefault(marked[mark], trial)
                if (
                    trial.base
                    and trial.kind == "switch"
                    and not marks
                    and (before := values_at(trial.base.state, attribute.names)) != values
                ):
                    is_copy = any(word(it) == word(at(trial.base.documents, trial.place)) for it in before)
                    if (values and before or is_copy or attribute.kind == "list") and not MARK.search(str(before)):
                        found[attribute.names].setdefault(trial.place, trial.base)
        return found

    def candidates(self, attribute: Attribute) -> dict[Place, Trial]:
        """Its sources, and what holds them all if it is a JSON text or a map."""
        sources = self.sources[attribute.names]
        if len(sources) < 2:
            return sources
        (first, trial), *_ = sources.items()
        holder = first[: max(end for end in range(len(first) + 1) if all(it[:end] == first[:end] for it in sources))]
        is_json = any(str(it).startswith(("{", "[")) for it in values_at(trial.state, attribute.names))
        if len(holder) < 2 or holder in sources:
            return sources
        if attribute.kind == "string" and is_json:
            self.kinds[holder] = "document"
        elif attribute.kind == "map" and holder[-1] == 0 and [len(it) - len(holder) for it in sources] == [1, 1]:
            self.kinds[holder] = "pairs"
        else:
            return sources
        return {holder: trial} | sources

    def drafts(self, attribute: Attribute, place: Place, trial: Trial) -> Iterator[Rule]:
        """The paths to `place`: as it is, and for the trial's variants only."""
        root = self.stage.root_of(place)
        outers = [
            self.blocks[names] for end in range(len(attribute.names)) if (names := attribute.names[:end]) in self.blocks
        ]
        start, outer = outers[-1] if outers else (root, None)
        if root is None or start is None or outers and not outer or place[: len(start)] != start:
            return
        plain: list[Any] = []
        filtered: list[Any] = []
        for end in range(len(start), len(place) + 1):
            if (
                place[:end] in self.unions
                # A filter takes a dot for a step, so it cannot test `odata.type`.
                and "." not in self.unions[place[:end]]
                and not (outer and end == len(start))
                and place[end:] != (self.unions[place[:end]],)
            ):
                tag = self.unions[place[:end]]
                filtered += (
                    [((tag,), value)] if (value := at(trial.documents, (*place[:end], tag))) is not ABSENT else []
                )
            plain += place[end : end + 1]
            filtered += place[end : end + 1]
        for steps in dict.fromkeys((tuple(plain), tuple(filtered))):
            choices = [steps]
            if 0 in steps and attribute.kind != "block":
                first = steps.index(0)
                # Two elements have the same switches in every trial, which so cannot tell one from all.
                is_one = attribute.kind != "list" and self.kinds.get(place) in ("bool", "enum")
                choices.insert(0 if is_one else 1, (*steps[:first], FIRST, *steps[first + 1 :]))
            yield from (Rule(attribute.names, root, each, outer=outer) for each in choices)

    def best(self, attribute: Attribute, place: Place, trial: Trial) -> Rule | None:
        fits = []
        for draft in self.drafts(attribute, place, trial):
            for rule in self.transformed(draft, attribute, place):
                pairs = zip(*scopes(rule, trial.documents, trial.state), strict=False)
                shown = [sides(rule, *pair) for pair in pairs]
                is_shown = any(theirs and meaning(rule, ours) == meaning(rule, theirs) for ours, theirs in shown)
                if is_shown and (fit := self.fit(rule, attribute, place, trial)):
                    fits.append(fit)
                    break
            if fits and weakness(fits[-1])[0] == 0 and "computed" not in fits[-1].absent:
                break
        return min(fits, key=weakness, default=None)

    def transformed(self, draft: Rule, attribute: Attribute, place: Place) -> Iterator[Rule]:
        kind = self.kinds.get(place, "enum")
        if kind in ("bool", "enum"):
            table = self.table(draft, place)
            if len(set(map(word, table.values()))) > 1:
                others = {key: value for key, value in table.items() if word(value) != key.lower()}
                if UNKNOWN_WORD in others:
                    others = table.copy()
                    others["*"] = others.pop(UNKNOWN_WORD)
                if not any(
                    MARK.search(str(value)) or UNKNOWN_WORD in str(value) or isinstance(value, list)
                    for value in others.values()
                ):
                    yield replace(draft, table=others)
                else:
                    yield from (replace(draft, transform=transform) for transform in TEXT_TRANSFORMS[1:])
        elif kind == "pairs":
            # A map's key comes before its value in the state, and so among the sources.
            key, value = (it[-1] for it in self.sources[attribute.names])
            switches = (it for it in self.trials if it.kind == "switch" and it.place[: len(place)] == place)
            # A switch in an entry may keep it out of the map, as for a secret.
            if FIRST not in draft.steps[-1:] and all(it.base and it.state == it.base.state for it in switches):
                yield replace(draft, transform=f"entries={key},{value}")
        elif kind == "document":
            yield replace(draft, transform="json")
        elif kind in ("map", "identity map") or attribute.kind == "map":
            transforms = ["entries"] if attribute.kind == "map" else ["keys", "json"]
            yield from (replace(draft, transform=transform) for transform in transforms)
        else:
            transforms = ["", "json"] if kind == "raw" else list(TEXT_TRANSFORMS)
            yield from (replace(draft, transform=transform) for transform in transforms)

    def table(self, draft: Rule, place: Place) -> dict[str, Any]:
        table: dict[str, Any] = {}
        for trial in (it for it in self.trials if it.kind == "switch" and it.place == place):
            for each in filter(None, (trial.base, trial)):
                states, bodies = scopes(draft, each.documents, each.state)
                if len(states) == len(bodies) == 1 and len((pair := sides(draft, states[0], bodies[0]))[1]) == 1:
                    ours, [theirs] = pair
                    value = ours[0] if len(ours) == 1 else ours or ""
                    table.setdefault(theirs if isinstance(theirs, str) else json.dumps(theirs), value)
        return table

    def failures(self, rule: Rule) -> Iterator[Trial]:
        for trial in self.trials:
            # Azure has no two elements of one kind where the provider picks by kind.
            is_unreal = trial.kind == "more" and rule.transform != "blocks" and picks_among(rule, trial.place)
            # Nor does it send a reference with no ID, at which the provider may give up on the whole list.
            is_unreal |= trial.kind == "absent" and trial.place[-1] == "id" and rule.transform == "blocks"
            is_unreal |= trial.is_narrow and bare(trial.place)[-1:] != bare(rule.steps)[-1:]
            if not is_unreal and not holds(rule, trial.documents, trial.state):
                yield trial

    def fit(self, rule: Rule, attribute: Attribute, place: Place, shown_by: Trial) -> Rule | None:
        """The rule with what absence means, narrowed or weakened until it holds."""
        rule = self.with_absence(rule, attribute, place)
        for _ in range(MOST_GUARDS + 1):
            failed = list(self.failures(rule))
            if not failed:
                return rule
            # Where an element's own values decide whether it is read, silence on one says nothing of the others.
            if choices := {(it.place, it.kind): it for it in failed if is_a_choice(rule, place, it)}:
                paths = (guarded(rule, place, *condition(it, shown_by)) for it in choices.values())
                narrowed = [replace(rule, steps=steps) for steps in paths if steps][:MOST_CHOICES]
                if not narrowed:
                    return None
                rule = min(narrowed, key=lambda one: sum(not holds(one, it.documents, it.state) for it in failed))
                continue
            if gated := self.gated(rule, attribute, place, shown_by, failed):
                return gated
            in_block = [{"in-block"}] if len(own_names(rule)) > 1 else []
            for words in [*in_block, {"unknown"}, {"computed"}, {"computed", "unknown"}]:
                weaker = replace(rule, absent=rule.absent | words, default=None if "unknown" in words else rule.default)
                if all(holds(weaker, it.documents, it.state) for it in failed) and not next(
                    self.failures(weaker), None
                ):
                    return weaker
            cause = next((it for it in self.failures(weaker) if it.kind == "switch" and it.place != place), None)
            steps = guarded(rule, place, *condition(cause, shown_by)) if cause else None
            if not steps:
                return None
            rule = replace(rule, steps=steps, absent=rule.absent | {"unknown"}, default=None)
        return None

    def gated(
        self, rule: Rule, attribute: Attribute, place: Place, shown_by: Trial, failed: list[Trial]
    ) -> Rule | None:
        """A value that counts only beside a switch. Its silence then means something on both sides."""
        cause = next((it for it in failed if it.kind == "switch" and it.place != place), None)
        steps = cause and guarded(rule, place, *condition(cause, shown_by))
        if not steps or weakness(rule)[0] >= MOST_GATES or FIRST in steps:
            return None
        draft = replace(rule, steps=steps)
        fit = self.fit(draft, attribute, place, shown_by)
        return fit if fit and fit.absent <= self.with_absence(draft, attribute, place).absent else None

    def with_absence(self, rule: Rule, attribute: Attribute, place: Place) -> Rule:
        words = {"computed"} if attribute.is_computed else set()
        for trial in (it for it in self.trials if it.kind == "absent" and it.place in (place, place[:-1])):
            assert trial.base
            pair, base = (scopes(rule, it.documents, it.state) for it in (trial, trial.base))
            if (
                len(pair[0]) == len(pair[1]) == len(base[0]) == 1
                and not in_azure(rule, pair[1][0])
                and trial.place[-1] == next(step for step in reversed(place) if step != 0)
            ):
                ours, before = (sides(rule, it[0][0], ABSENT)[0] for it in (pair, base))
                # A value that stays may be a default, or what the state had.
                if ours and (ours == before or MARK.search(str(ours))):
                    break
                default = ours[0] if len(ours) == 1 and attribute.kind != "list" else ours or None
                return replace(rule, absent=frozenset(words), default=None if default in (False, 0) else default)
        return replace(rule, absent=frozenset(words | {"unknown"}))


def bare(steps: Steps) -> Steps:
    return tuple(step for step in steps if isinstance(step, str))


def picks_among(rule: Rule, place: Place) -> bool:
    triples = zip(rule.steps, rule.steps[1:], rule.steps[2:], strict=False)
    return any(name == place[-1] and element == 0 and isinstance(test, tuple) for name, element, test in triples)


def is_a_choice(rule: Rule, place: Place, trial: Trial) -> bool:
    """Whether the trial varied something else in an element of a list that the rule reads all of."""
    if 0 not in rule.steps or trial.kind not in ("switch", "absent") or trial.place == place[: len(trial.place)]:
        return False
    element = place[: len(place) - place[::-1].index(0)]
    is_scalars = element == place and rule.transform != "blocks"
    return not is_scalars and trial.place[: len(element)] == element


def condition(cause: Trial, shown_by: Trial) -> tuple[Place, Any]:
    """What the trial that showed the rule has, and the one that broke it lacks."""
    place, value = cause.place, at(shown_by.documents, cause.place)
    if cause.kind == "switch":
        return place, value
    while isinstance(value, dict) and value:
        name = min(value, key=lambda name: isinstance(value[name], dict | list))
        place, value = (*place, name), value[name]
    return place, ABSENT if value is ABSENT or at(cause.documents, place) is not ABSENT else ANYTHING


def guarded(rule: Rule, place: Place, guard: Place, value: Any) -> Steps | None:
    """The path, kept to bodies in which the switch `guard` has that value."""
    shared = next(
        (index for index, pair in enumerate(zip(place, guard, strict=False)) if pair[0] != pair[1]), len(place)
    )
    if value is ABSENT or not guard[shared:] or 0 in guard[shared:] or not all(map(str.isalnum, guard[shared:])):
        return None
    if (guard[shared:], value) in rule.steps or not re.fullmatch(r"[\w?*./ -]+", str(value)):
        return None
    after, position = len(place) - shared, len(rule.steps)
    while after and position:
        position -= 1
        after -= not isinstance(rule.steps[position], tuple)
    is_in_reach = not after and shared >= len(rule.root)
    return (*rule.steps[:position], (guard[shared:], value), *rule.steps[position:]) if is_in_reach else None


def weakness(rule: Rule) -> tuple[int, int, int]:
    # To test the first element alone is to miss the one that the provider picks.
    pairs = zip((None, *rule.steps), rule.steps, strict=False)
    filters = sum(3 if before == FIRST else 1 for before, step in pairs if isinstance(step, tuple))
    return filters, len(rule.absent), len(rule.table)
