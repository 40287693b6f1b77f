"""Says which properties feed the attributes that have no rule, and which the provider does not read."""

import re
from collections.abc import Iterable

from bodies import ABSENT, MARK, Place, at
from experiments import Experiments, becoming, is_leaf
from inference import Inference, values_at
from lines import Line
from schemas import Names

Feed = tuple[str, str]
"""An attribute, or `-` for what is not read, and its paths."""

MOST_PATHS = 8
OPEN_KINDS = ("map", "raw", "union")
"""The provider may look for certain keys in these, or for another variant."""
BOOKKEEPING = re.compile("etag|provisioningstate|resourceguid", re.I)


def of(experiments: Experiments, inference: Inference, lines: list[Line]) -> list[Feed]:
    root = own_root(experiments)
    if root is None:
        return []
    left_out = (line for line in lines if line[1] == "-" and line[2] not in ("identity", "complete"))
    unmapped = [tuple(line[0].replace("[]", "").split(".")) for line in left_out]
    fed = {".".join(names): feeding(experiments, inference, names) for names in unmapped}
    words = {squashed(word) for names in unmapped for word in names}
    beside_read = holders(read_places(experiments, ()))
    fed["-"] = {it for it in experiments.idle if it[:-1] in beside_read and not may_feed(experiments, it, words)}
    found = (
        (name, dotted(it[len(root) :] for it in places if it[: len(root)] == root)) for name, places in fed.items()
    )
    return [(name, paths) for name, paths in found if paths]


def feeding(experiments: Experiments, inference: Inference, names: Names) -> set[Place]:
    places = set(inference.sources[names])
    for trial in (it for it in experiments.trials if it.kind in ("switch", "absent")):
        if trial.base and values_at(trial.state, names) != values_at(trial.base.state, names):
            places.add(trial.place)
    # Leaving out what holds a value takes the value too.
    places -= holders(place[:-1] for place in places)
    # A document is fed by all that it holds.
    shared = max((it for it in holders(places) if all(place[: len(it)] == it for place in places)), key=len, default=())
    return {shared} if len(places) > MOST_PATHS and len(shared) > 2 else places


def holders(places: Iterable[Place]) -> set[Place]:
    """With the places themselves."""
    return {place[:end] for place in places for end in range(len(place) + 1)}


def may_feed(experiments: Experiments, place: Place, words: set[str]) -> bool:
    """The provider reads some properties only into a state that has them, and writes others that it never reads."""
    own = squashed(place[-1])
    inner = {squashed(str(it[-1])) for it, _ in experiments.stage.places(experiments.trials[0].documents, place)}
    is_akin = any(min(len(own), len(word)) > 3 and (own in word or word in own) for word in words)
    return is_akin or bool((inner - {"", "name", "type"}) & words)


def squashed(name: str) -> str:
    return re.sub("^enable|^disable|(enabled|disabled|resourceids?|ids?|s)$", "", re.sub("[^a-z0-9]", "", name.lower()))


def dotted(places: Iterable[Place]) -> str:
    """A path cannot hold a key that has a dot or a space."""
    keys = ([step for step in place if step != 0] for place in places)
    plain = (it for it in keys if it and not re.search("[. ]", "".join(it)) and not BOOKKEEPING.fullmatch(it[-1]))
    return " ".join(sorted({".".join(it) for it in plain}))


def own_root(experiments: Experiments) -> Place | None:
    """A parent's body may repeat the resource. The outermost is the one that counts."""
    roots = (root for root, child in experiments.stage.roots.items() if not child)
    return min((it for it in roots if it[0] in experiments.trials[0].asked), key=len, default=None)


def read_places(experiments: Experiments, kinds: tuple[str, ...]) -> set[Place]:
    """Those that some trial shows to be read, and all of these kinds."""
    found = set(experiments.fixed)
    for trial in experiments.trials:
        if trial.base and trial.kind == "switch" and trial.state != trial.base.state:
            found.add(trial.place)
    seen = {mark for trial in experiments.trials for mark in MARK.findall(str(trial.state))}
    for trial in (it for it in experiments.trials if it.kind in ("", "sparse") or it.place[:-1] in experiments.unions):
        for place, shape in experiments.stage.places(trial.documents):
            if (
                shape.kind in kinds
                or is_leaf(shape)
                and seen.intersection(MARK.findall(str(at(trial.documents, place))))
            ):
                found.add(place)
    return found


def find_idle(experiments: Experiments) -> None:
    base, root = experiments.trials[0], own_root(experiments)
    if root is None:
        return
    read = holders(read_places(experiments, OPEN_KINDS))
    parts = [
        place
        for place, _ in experiments.stage.places(base.documents, root)
        if place not in read and place[:-1] in read and place[-1] != 0 and experiments.is_own(place)
        if place[-1] not in ("properties", "provisioningState")
    ]
    answers = experiments.unmoved(base, parts, becoming(ABSENT), experiments.builder.renumbered)
    experiments.idle = {place for place, stays in answers.items() if stays}
