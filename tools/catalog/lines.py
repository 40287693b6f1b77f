"""Writes a type's rules as lines of `mappings.tsv`, with a reason for each attribute that has none."""

import json
from dataclasses import replace
from typing import Any

import lists
import secrecy
from blocks import needs_block, opens_block
from experiments import Experiments
from inference import Inference, values_at
from rules import Rule, path_text
from schemas import Attribute

Line = tuple[str, str, str, str]
"""Attribute, path, transform and absence."""

IDENTITIES = {"SystemAssigned": "SystemAssigned", "UserAssigned": "UserAssigned", "*": "None"}


def of(experiments: Experiments, inference: Inference, attributes: list[Attribute], children: list[str]) -> list[Line]:
    """`children` are those that are worth a request for each resource."""
    found = inference.rules()
    repeated = {rule.names for _, rule, _ in found if rule.transform == "blocks"}
    settable, mapped = {it.names for it in attributes}, {rule.names for _, rule, _ in found}
    partial = {
        it.names[:-1] for it in attributes if it.kind != "block" and not it.is_sensitive and it.names not in mapped
    }

    def name(names: tuple[str, ...]) -> str:
        return ".".join(word + "[]" * (names[: end + 1] in repeated) for end, word in enumerate(names))

    lines = []
    for attribute, rule, kind in found:
        child = "" if rule.outer else experiments.stage.roots[rule.root]
        is_named = any(other.names == (*rule.names, "name") and not other.transform for _, other, _ in found)
        words = transform(attribute, rule, kind) + ["key=name"] * (is_named and rule.names in repeated)
        is_in_block = needs_block(experiments, attribute, rule, kind, rule.names[:-1] not in partial)
        if not is_in_block and opens_block(experiments, rule, kind):
            rule = replace(rule, absent=frozenset({"opens"}))
        absent = absence(lists.with_emptying(experiments, rule), is_in_block)
        if rule.names[-1] == "key_vault_key_id" and (*rule.names[:-1], "managed_hsm_key_id") in settable:
            # The key's host decides which of the two has it, and no trial has a key in an HSM.
            absent = absence(replace(rule, absent=rule.absent | {"computed"}), is_in_block=False)
        if rule.names[-2:] == ("identity", "type") and all(
            key in ("None", "*", value) for key, value in rule.table.items()
        ):
            # Azure writes two kinds with and without a space.
            words, absent = ["caseless", "set", "split=,", f"table={compact(IDENTITIES)}"], '="None"'
        if experiments.stage.roots[rule.root].lower() not in ("", *children):
            lines += [(name(rule.names), "-", "costly", "-")] * (attribute.kind != "block")
            continue
        words = ["free"] * secrecy.is_free(attribute, words, kind) + words
        lines.append(
            (name(rule.names), f"{child}:" * bool(child) + path_text(rule.steps), " ".join(words) or "-", absent)
        )

    state, own_id = experiments.trials[0].state, experiments.stage.id.lower()
    for attribute in (it for it in attributes if it.kind != "block" and it.names not in mapped):
        values = [str(value).lower() for value in values_at(state, attribute.names)]
        is_in_id = (
            len(attribute.names) == 1
            and values
            and all(it in own_id.split("/") or it.startswith("/") and own_id.startswith(it) for it in values)
        )
        reason = "unverified" if inference.sources[attribute.names] else "identity" if is_in_id else "unreturned"
        lines.append((name(attribute.names), "-", "sensitive" if attribute.is_sensitive else reason, "-"))
    if all(line[2] == "identity" for line in lines):
        lines.append(("*", "-", "complete", "-"))
    return lines


def transform(attribute: Attribute, rule: Rule, kind: str) -> list[str]:
    words = ["set"] if attribute.is_set else []
    if rule.table:
        return [*words, "caseless", f"table={compact(rule.table)}"]
    if not rule.transform:
        words += ["number"] if attribute.kind == "number" else ["caseless"] * (kind == "enum")
    return [*words, *filter(None, [rule.transform])]


def absence(rule: Rule, is_in_block: bool) -> str:
    words = sorted(rule.absent | ({"in-block"} if is_in_block else set()))
    return " ".join(words + ([] if rule.default is None else [f"={compact(rule.default)}"])) or "-"


def compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), sort_keys=True)
