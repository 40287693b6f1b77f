"""Varies one place of a body at a time, and records what the provider makes of it."""

import functools
import itertools
import random
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from bodies import ABSENT, ANY_ID, FORMS, GROUP, MARK, Place, at, put
from models import Shape
from plugin import Crash, Refusal
from provider import GUID
from schemas import Names
from stage import Documents, Stage

MOST_READS = 1200
MOST_CRASHES = 8
MOST_SHADOWS = 3
MOST_REPAIRS = 120
MOST_VALUES = 12
MOST_KINDS = 8
MOST_SPARE_CRASHES = 10
MOST_SPLITS = 40
MIXTURES = 4
RICH = "Ab #,Cd_Ef/Gh"
UNKNOWN_WORD = "Unheardof"
# Some models have a text where the service takes only such words.
VOCABULARIES = (["true", "false"], ["Enabled", "Disabled"])


@dataclass
class Trial:
    documents: Documents
    state: Any
    asked: set[str]
    base: "Trial | None" = None
    place: Place = ()
    """What differs from `base`."""
    kind: str = ""
    is_narrow: bool = False
    """Azure sends no such body today, so it speaks only of the value at `place`."""


class Experiments:
    def __init__(self, stage: Stage, refresh: Callable[[Any], Any], blank: Any) -> None:
        self.stage, self.builder, self.refresh, self.blank = stage, stage.builder, refresh, blank
        self.trials: list[Trial] = []
        self.unions: dict[Place, str] = {}
        self.reads = self.crashes = 0
        self.most_reads = MOST_READS
        self.error = ""
        self.fixed: set[Place] = set()
        """The places that make a body this type's and not another's."""
        self.filled: set[Place] = set()
        """The places of the state that an explored trial has a value in."""
        self.idle: set[Place] = set()
        """The parts of the first body that were changed and left out, and the state stayed."""
        self.optional: set[Names] = set()
        """The blocks that a plan takes away if the configuration lacks them."""
        self.probes: dict[Names, list[Trial]] = {}
        """By member: bodies with nothing else in its block, read into a state that lacks it."""
        self.blanks: dict[Names, Trial] = {}
        """By block: a body with nothing but zeros and empty texts in it, read into a state that lacks it."""
        self.emptied: dict[Names, list[Trial]] = {}
        """By attribute: bodies in which an empty list took its value out of the state."""
        self.spare_crashes = 0

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "refresh"}

    def read(self, documents: Documents, prior: Any) -> Trial | None:
        if self.reads >= self.most_reads:
            return None
        self.reads += 1
        self.stage.shown, self.stage.asked = documents, set()
        try:
            state = self.refresh(prior)
        except Refusal as refusal:
            self.error = str(refusal)
            self.crashes += isinstance(refusal, Crash)
            return None
        return Trial(self.stage.built | documents, state, self.stage.asked)

    def spare_read(self, documents: Documents, prior: Any) -> Trial | None:
        """A read that takes nothing from what exploring may spend."""
        if self.spare_crashes >= MOST_SPARE_CRASHES:
            return None
        reads, crashes, self.reads = self.reads, self.crashes, 0
        trial = self.read(documents, prior)
        self.spare_crashes += self.crashes - crashes
        self.reads, self.crashes = reads, crashes
        return trial

    def unmoved(self, base: Trial, places: list[Place], *changes: Callable[[Any], Any]) -> dict[Place, bool]:
        """Whether the state stays under each change of a place. Groups are halved, and some may get no answer."""
        answers: dict[Place, bool] = {}
        groups = [places] if places else []
        for group in itertools.islice(groups, MOST_SPLITS):
            bodies = (
                functools.reduce(lambda body, it: put(body, it, change(at(body, it))), group, base.documents)
                for change in changes
            )
            stays = all((it := self.spare_read(body, base.state)) and it.state == base.state for body in bodies)
            if stays or len(group) == 1:
                answers |= dict.fromkeys(group, stays)
            else:
                groups += [group[: len(group) // 2], group[len(group) // 2 :]]
        return answers

    def with_words(self, base: Trial) -> Trial:
        """Makes an enum of each text that the provider does not copy, but understands as one of a few words."""
        seen, documents = set(MARK.findall(str(base.state))), base.documents
        texts = {
            place: shape
            for place, shape in self.stage.places(documents)
            if shape.kind == "text" and self.is_own(place) and place not in self.fixed
            if MARK.fullmatch(value := str(at(documents, place))) and value not in seen
        }
        # Some states move with every read.
        for words in VOCABULARIES if self.unmoved(base, [()], lambda it: it)[()] else ():
            for place, stays in self.unmoved(base, list(texts), becoming(words[0])).items():
                # A text that is searched for letters answers to both words.
                is_switch = not stays and self.unmoved(base, [place], becoming(words[1]))[place]
                if is_switch and self.spare_read(worded := put(documents, place, words[0]), self.blank):
                    shape, documents = texts.pop(place), worded
                    shape.kind, shape.values = "enum", words
        if documents is not base.documents and (trial := self.spare_read(documents, self.blank)):
            self.trials = [trial]
        return self.trials[0]

    def vary(self, base: Trial, place: Place, value: Any, kind: str) -> Trial | None:
        trial = self.read(put(base.documents, place, value), base.state)
        if trial:
            trial.base, trial.place, trial.kind = base, place, kind
            self.trials.append(trial)
        return trial

    def settle(self, documents: Documents, within: Place = ()) -> Trial | None:
        """Mends what the provider complains of until it reads the documents."""
        tried: dict[Place, int] = {}
        guesses = None
        for _ in range(MOST_REPAIRS if not within else MOST_REPAIRS // 4):
            if trial := self.read(documents, self.blank):
                self.trials.append(trial)
                return trial
            documents = self.stage.built | documents
            if mended := self.mend(documents, tried):
                documents, guesses = mended, None
                continue
            guesses = guesses or iter(self.guesses(documents, within))
            if self.crashes >= MOST_CRASHES or (guess := next(guesses, None)) is None:
                return None
            documents = guess
        return None

    def mend(self, documents: Documents, tried: dict[Place, int]) -> Documents | None:
        """Gives the text that the error quotes or names another form."""
        marks = MARK.findall(self.error) or self.unquoted_id(documents, tried)
        field = re.search(r"struct field [\w.]*?\.?(\w+) of type (\S+)", self.error)
        for place, shape in self.stage.places(documents):
            value = at(documents, place)
            if field and place[-1] == field[1] and len(place) > 2:
                return put(documents, place, ABSENT)  # type: ignore[no-any-return]
            # Some forms have no room for a mark.
            is_quoted = any(mark in str(value) for mark in marks) or place in tried and str(value) in self.error
            if shape.kind in ("object", "union", "list", "map") or not is_quoted:
                continue
            attempt = tried[place] = tried.get(place, -1) + 1
            form = None if attempt > len(FORMS) + 4 else expected_id(self.error, str(value))
            form = form or (FORMS[attempt] if attempt < len(FORMS) and shape.kind in ("text", "raw") else None)
            return put(documents, place, self.builder.text(form) if form else ABSENT)  # type: ignore[no-any-return]
        return None

    def unquoted_id(self, documents: Documents, tried: dict[Place, int]) -> list[str]:
        """Older parsers quote an ID only if it is no path at all."""
        error, probe = self.error, documents
        if "missing the" not in error:
            return []
        for place, shape in self.stage.places(documents):
            if shape.kind == "text" and str(value := at(documents, place)).startswith(ANY_ID[:-1]):
                probe = put(probe, place, value.rpartition("/")[2])
        self.read(probe, self.blank)
        marks, self.error = MARK.findall(self.error), error
        return marks or MARK.findall(str(at(documents, list(tried)[-1])) if tried else "")

    def guesses(self, documents: Documents, within: Place) -> list[Documents]:
        """For an error that quotes nothing: another variant or form, or the body without a part that it may mean."""
        own = [(place, shape) for place, shape in self.stage.places(documents, within) if len(place) > 1]
        words = re.sub("[^a-z]", "", self.error.lower().rpartition('")')[2])
        named = [(place, shape) for place, shape in own if len(name := str(place[-1]).lower()) > 3 and name in words]
        found = [] if within else self.other_kinds(documents)
        for place, shape in [*named, *own]:
            if shape.kind == "union" and len(place) <= 3 and not within:
                found += [
                    put(documents, place, self.builder.variant(shape, tag))
                    for tag in self.builder.likeliest(list(shape.fields))[1:MOST_KINDS]
                ]
            elif shape.kind == "enum" and (place, shape) in named:
                found += [put(documents, place, value) for value in shape.values[:4]]
        for place, shape in sorted(named, key=lambda it: -len(str(it[0][-1])))[:4]:
            if shape.kind in ("text", "raw"):
                found += [put(documents, place, self.builder.text(form)) for form in ("#", *FORMS)]
            if place[-1] != "properties":
                found.append(put(documents, place, ABSENT))
        raws = [place for place, shape in own if shape.kind == "raw"]
        stand_ins: list[Any] = [ABSENT, "text", {}]
        for value in stand_ins if raws else ():
            without = documents
            for place in raws:
                without = put(without, place, value) if place[-1] != 0 or value is not ABSENT else without
            found.insert(0 if value is ABSENT else len(found), without)
        depth = max(len(within) + 1, 3)
        return found + [put(documents, place, ABSENT) for place, _ in own if len(place) == depth]

    def other_kinds(self, documents: Documents) -> list[Documents]:
        """The resource as each other variant of its model, unless `kinds.toml` has chosen one."""
        key = self.stage.id.lower()
        shape = self.stage.shapes[key]
        if shape.kind != "union" or (key,) in self.fixed:
            return []
        named = {name: documents[key][name] for name in ("id", "name", "location")}
        tags = self.builder.likeliest(list(shape.fields))[1:MOST_KINDS]
        return [put(documents, (key,), self.builder.variant(shape, tag) | named) for tag in tags]

    def explore(self, base: Trial, within: Place = ()) -> None:
        """Tries every switch, enum, list and variant in the part `within`."""
        own = [(place, shape) for place, shape in self.stage.places(base.documents, within) if self.is_own(place)]
        self.filled |= filled(base.state)
        seen = set(MARK.findall(str(base.state)))
        copied = [
            (place, shape)
            for place, shape in own
            if is_leaf(shape) and seen & set(MARK.findall(str(at(base.documents, place))))
        ]
        self.rewrite(base, copied)
        moving = [place for place, _ in copied]
        moving += self.switch(base, [(place, shape) for place, shape in own if shape.kind in ("bool", "enum")])
        holders = {place[:end] for place in moving for end in range(len(within), len(place) + 1)}
        for place, shape in own:
            if shape.kind == "list" and place in holders:
                element = at(base.documents, (*place, 0))
                self.vary(base, place, [element, self.builder.renumbered(element)], "more")
        for place, _ in own:
            if (
                place in holders
                and len(place) > max(len(within), 1)
                and place[-1] not in (0, "properties")
                and self.crashes < MOST_CRASHES - 1
            ):
                self.vary(base, place, ABSENT, "absent")
        self.mix(base)
        # A variation may bring to light what the provider reads only in that case.
        for trial in [it for it in self.trials if it.base is base and it.kind in ("switch", "absent")]:
            trial = self.unshadowed(trial, seen) if trial.kind == "absent" else trial
            is_novel = set(MARK.findall(str(trial.state))) - seen and filled(trial.state) - self.filled
            if is_novel and at(trial.documents, trial.place) != UNKNOWN_WORD:
                scope = trial.place[:-1]
                lists = [end for end, step in enumerate(scope) if step == 0]
                self.explore(trial, scope[: lists[-1]] if lists and len(scope) - lists[-1] <= 2 else scope)
        for place, shape in own:
            if shape.kind == "union" and place not in self.unions:
                self.unions[place] = shape.tag
                # At the top, another variant is another Terraform type.
                is_top = place[len(self.stage.root_of(place) or ()) :] in ((), ("properties",))
                is_read = place in holders or place[:-1] in holders and len(shape.fields) <= MOST_VALUES
                if is_read and (not is_top or len(shape.fields) <= 4):
                    self.other_variants(base, place, shape)

    def unshadowed(self, trial: Trial, seen: set[str]) -> Trial:
        """Where one text took another's place, the provider may read something else again once all are gone."""
        for _ in range(MOST_SHADOWS):
            marks = set(MARK.findall(str(trial.state))) - seen
            if len(marks) != 1 or filled(trial.state) - self.filled:
                break
            beside = self.stage.places(trial.documents, trial.place[:-1])
            texts = (place for place, shape in beside if shape.kind == "text" and place[-1] != 0)
            place = next((it for it in texts if marks & set(MARK.findall(str(at(trial.documents, it))))), None)
            if not place or not (without := self.vary(trial, place, ABSENT, "absent")):
                break
            trial = without
        return trial

    def is_own(self, place: Place) -> bool:
        root = self.stage.root_of(place)
        return root is not None and place[len(root) :] not in (("id",), ("name",), ("type",), ("location",))

    def rewrite(self, base: Trial, copied: list[tuple[Place, Shape]]) -> None:
        """Shows whether the provider follows a new value, and what it does to one that has parts."""
        documents = base.documents
        for place, _ in copied:
            documents = put(documents, place, self.builder.renumbered(at(documents, place)))
        if trial := self.read(documents, base.state):
            self.trials.append(trial)
        self.enrich(
            base,
            [place for place, shape in copied if shape.kind == "text" and MARK.fullmatch(at(base.documents, place))],
        )

    def enrich(self, base: Trial, texts: list[Place]) -> None:
        documents = base.documents
        for place in texts:
            documents = put(documents, place, self.builder.text(RICH))
        if texts and (trial := self.read(documents, base.state)):
            self.trials.append(trial)
        elif len(texts) > 1 and self.crashes < MOST_CRASHES:
            self.enrich(base, texts[: len(texts) // 2])
            self.enrich(base, texts[len(texts) // 2 :])

    def switch(self, base: Trial, switches: list[tuple[Place, Shape]]) -> list[Place]:
        """Those that move the state. A group of which none does costs two reads."""
        others = {place: other_values(shape, at(base.documents, place)) for place, shape in switches}
        switches = [(place, shape) for place, shape in switches if others[place]]
        if len(switches) > 5:
            for choice in (0, -1):
                documents = base.documents
                for place, _ in switches:
                    documents = put(documents, place, others[place][choice])
                trial = self.read(documents, base.state)
                if not trial or trial.state != base.state:
                    third = -(-len(switches) // 3)
                    return [
                        it
                        for start in range(0, len(switches), third)
                        for it in self.switch(base, switches[start : start + third])
                    ]
            return []
        moving = []
        for place, shape in switches:
            has_moved = False
            for number, value in enumerate(others[place][:MOST_VALUES]):
                if number < 2 or has_moved or value == others[place][-1]:
                    trial = self.vary(base, place, value, "switch")
                    has_moved |= bool(trial and trial.state != base.state)
            if has_moved:
                moving.append(place)
                if shape.kind == "enum" and isinstance(shape.values[0], str):
                    self.vary(base, place, UNKNOWN_WORD, "switch")
        return moving

    def mix(self, base: Trial) -> None:
        """Several variations at once, which the rules must foresee too."""
        single = [it for it in self.trials if it.base is base and it.kind in ("switch", "absent")]
        single = [it for it in single if at(it.documents, it.place) != UNKNOWN_WORD]
        chance = random.Random(0)
        # The base has every switch on, and real bodies have most of them off.
        all_off = base.documents
        for place, shape in self.stage.places(base.documents):
            if shape.kind == "bool" and self.is_own(place):
                all_off = put(all_off, place, False)
        mixtures = [all_off]
        for _ in range(MIXTURES if len(single) > 3 else 0):
            documents = base.documents
            for trial in chance.sample(single, len(single) // 3):
                if at(documents, trial.place) is not ABSENT and (trial.kind == "switch" or chance.random() < 0.3):
                    documents = put(documents, trial.place, at(trial.documents, trial.place))
            mixtures.append(documents)
        for documents in mixtures if self.crashes < MOST_CRASHES else ():
            if mixed := self.read(documents, base.state):
                mixed.kind = "mixed"
                self.trials.append(mixed)

    def lone_words(self) -> None:
        """Only a word that Azure may add later shows whether the provider copies an enum that has a single one."""
        tried: set[Place] = set()
        for base in [it for it in self.trials if not it.kind or it.place[:-1] in self.unions]:
            lone = [
                place
                for place, shape in self.stage.places(base.documents)
                if shape.kind == "enum" and len(shape.values) == 1 and self.is_own(place) and place not in self.fixed
                if place not in tried or place[: len(base.place) - 1] == base.place[:-1]
            ]
            tried.update(lone)
            for place, stays in self.unmoved(base, lone, becoming(UNKNOWN_WORD)).items():
                changes = [(UNKNOWN_WORD, "switch"), *[(ABSENT, "absent")] * (place[-1] != 0)]
                for value, kind in [] if stays else changes:
                    if trial := self.spare_read(put(base.documents, place, value), base.state):
                        trial.base, trial.place, trial.kind, trial.is_narrow = base, place, kind, True
                        self.trials.append(trial)

    def other_variants(self, base: Trial, place: Place, union: Shape) -> None:
        current = at(base.documents, (*place, union.tag))
        for tag in [tag for tag in union.fields if tag != current][: 2 * MOST_VALUES]:
            other = self.settle(put(base.documents, place, self.builder.variant(union, tag)), place)
            if other:
                other.base, other.place, other.kind = base, (*place, union.tag), "switch"
                self.explore(other, place[:-1] if place[-1] == 0 else place)


def becoming(value: Any) -> Callable[[Any], Any]:
    return lambda _: value


def filled(value: Any, place: Place = ()) -> set[Place]:
    if isinstance(value, dict | list):
        steps = value.items() if isinstance(value, dict) else ((0, each) for each in value)
        return {it for step, inner in steps for it in filled(inner, (*place, step))}
    return {place} if value else set()


def is_leaf(shape: Shape) -> bool:
    return shape.kind not in ("object", "union", "list")


def other_values(shape: Shape, value: Any) -> list[Any]:
    if shape.kind == "bool":
        return [not value]
    return [] if value == "Succeeded" else [other for other in shape.values if other != value]


def expected_id(error: str, value: str) -> str | None:
    """The form of ID that the error asks for."""
    if example := re.search(r"that matched[^>]*> (/\S+)", error):
        return re.sub(r"12345678-[-\d]+", GUID, example[1]).rpartition("/")[0] + "/#"
    if missing := re.search(r"missing the [`'\"](\w+)[`'\"] element", error):
        start = value if value.startswith(GROUP) and "/things/" not in value else f"{GROUP}/providers/Any.Namespace"
        return MARK.sub("name", start) + f"/{missing[1]}/#"
    return None
