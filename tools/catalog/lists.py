"""Asks the provider whether an empty list takes a value away, where a list that is left out does not."""

from dataclasses import replace

from bodies import ABSENT, Place, at, put
from experiments import Experiments, Trial
from inference import Inference, values_at
from rules import FIRST, Rule, holds


def lists_of(rule: Rule, start: Place, trial: Trial) -> list[Place]:
    """The lists on the rule's path, by way of each one's first element."""
    found, place = [], start
    for name in (step for step in rule.steps if isinstance(step, str)):
        place = (*place, name)
        if isinstance(at(trial.documents, place), list):
            found.append(place)
            place = (*place, 0)
    return found if at(trial.documents, place) is not ABSENT else []


def start_of(rule: Rule) -> Place:
    if not rule.outer:
        return rule.root
    steps = (0 if step == FIRST else step for step in rule.outer.steps if not isinstance(step, tuple))
    return (*start_of(rule.outer), *steps)


def probe(experiments: Experiments, inference: Inference) -> None:
    """Empties each list on the path of a rule that takes Azure's silence for no answer."""
    for _, rule, _ in inference.rules():
        if "unknown" not in rule.absent:
            continue
        having = (it for it in experiments.trials if it.kind in ("", "switch") and values_at(it.state, rule.names))
        found = ((it, places) for it in having if (places := lists_of(rule, start_of(rule), it)))
        base, places = next(found, (experiments.trials[0], []))
        emptied = [experiments.spare_read(put(base.documents, place, []), base.state) for place in places]
        if emptied and all(it and not values_at(it.state, rule.names) for it in emptied):
            experiments.emptied[rule.names] = list(filter(None, emptied))


def with_emptying(experiments: Experiments, rule: Rule) -> Rule:
    """The rule with `emptiable`, if the state lost its value with each list, and no other trial says otherwise."""
    if "unknown" not in rule.absent or not (emptied := experiments.emptied.get(rule.names)):
        return rule
    stricter = replace(rule, absent=rule.absent | {"emptiable"})
    trials = [*emptied, *(it for it in experiments.trials if not it.is_narrow)]
    return stricter if all(holds(stricter, it.documents, it.state) for it in trials) else rule
