"""Bodies in which every text and number is one of a kind, so that it can be found again in a state."""

import difflib
import itertools
import re
from collections.abc import Iterator
from typing import Any

from models import Shape
from provider import GUID

Place = tuple[Any, ...]
"""The steps to a value: names, and 0 for a list's element."""

ABSENT: Any = type("Absent", (), {})()
GROUP = f"/subscriptions/{GUID}/resourceGroups/group"
IDENTITY = f"{GROUP}/providers/Microsoft.ManagedIdentity/userAssignedIdentities/#"
MARK = re.compile(r"(?<!\d)[1-6]\d{4}(?!\d)")
ANY_ID = f"{GROUP}/providers/Any.Namespace/things/#"
A_GUID = "aaaaaaaa-0000-4000-8000-aaaaaaa#"
KEY_URL = "https://vault.vault.azure.net/keys/k#/version"
SECRET_URL = "https://vault.vault.azure.net/secrets/k#/version"
# What is tried in turn where the provider refuses a text. `#` stands for the mark.
FORMS = (ANY_ID, KEY_URL, SECRET_URL, A_GUID, '{"k":"#"}', "PT#S", "2030-01-02T03:04:05Z", "01:02:03", "dGV4dA==")
GUESSES = (
    (r"provisioningstate$", "Succeeded"),
    (r"(tenant|object|principal|client|application|subscription|operation)ids?$|^sid$|uid$", A_GUID),
    (r"resourcegroupid$", f"/subscriptions/{GUID}/resourceGroups/#"),
    (r"key(vault)?(key)?ur[il]$|key(vaultkey)?identifier$", KEY_URL),
    (r"secret(ur[il]|id|identifier)$", SECRET_URL),
    (r"localportrange$", "# 65000"),
    (r"ur[il]s?$", "https://host#.example/"),
    (r"rulesets\.id$", f"{GROUP}/providers/Microsoft.Cdn/profiles/profile/ruleSets/#"),
    (r"ids?$", ANY_ID),
)
SWITCHED_OFF = re.compile("none|disabled|off|false|invalid|unknown|notspecified|delet.*|basic|free|consumption", re.I)


def at(value: Any, place: Place) -> Any:
    for step in place:
        try:
            value = value[step]
        except (KeyError, IndexError, TypeError):
            return ABSENT
    return value


def put(value: Any, place: Place, new: Any) -> Any:
    """A copy with another value at `place`. The rest is shared."""
    if not place:
        return new
    copy = value.copy()
    inner = put(value[place[0]], place[1:], new) if len(place) > 1 else new
    if inner is not ABSENT:
        copy[place[0]] = inner
    elif isinstance(copy, list) or place[0] in copy:
        del copy[place[0]]
    return copy


class Builder:
    def __init__(self, type_name: str) -> None:
        self.words = type_name.removeprefix("azurerm_").split("_")
        self.marks = itertools.count(10001)

    def text(self, form: str) -> str:
        return form.replace("#", str(next(self.marks)))

    def renumbered(self, value: Any) -> Any:
        """The same with new marks."""
        if isinstance(value, dict):
            return {key: self.renumbered(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return [self.renumbered(inner) for inner in value]
        if isinstance(value, str):
            return MARK.sub(lambda _: self.text("#"), value)
        return next(self.marks) if isinstance(value, int) and MARK.fullmatch(str(value)) else value

    def likeliest(self, values: list[Any]) -> list[Any]:
        """First what the type is named after, and last what switches something off."""
        endings = ["".join(self.words[start:end]) for start in range(len(self.words)) for end in (None, -1)]

        def rank(value: Any) -> tuple[float, bool]:
            word = str(value).lower()
            likeness = max(difflib.SequenceMatcher(None, word, ending).ratio() for ending in endings)
            return -(likeness if likeness > 0.6 else 0), bool(SWITCHED_OFF.fullmatch(word))

        return sorted(values, key=rank)

    def build(self, shape: Shape, name: str = "") -> Any:
        match shape.kind:
            case "object":
                return {
                    key: self.build(inner, f"{name}.id" if key == "id" else key) for key, inner in shape.fields.items()
                }
            case "union":
                return self.variant(shape, self.likeliest(list(shape.fields))[0])
            case "list" if shape.item:
                return [self.build(shape.item, name)]
            case "map" if shape.item:
                return {"key": self.build(shape.item)}
            case "enum":
                return "Succeeded" if "Succeeded" in shape.values else self.likeliest(shape.values)[0]
            case "bool":
                return True
            case "int":
                return next(self.marks)
            case "time":
                return "2030-01-02T03:04:05Z"
            case "identity map":
                return {self.text(IDENTITY): self.build(shape.item) if shape.item else {}}
            case "identity list":
                return [self.text(IDENTITY)]
            case "raw" if self.words[:2] != ["data", "factory"]:
                return {"k": self.text("#")}
        return self.text(next((form for ending, form in GUESSES if re.search(ending, name.lower())), "#"))

    def variant(self, union: Shape, tag: str) -> Any:
        return self.build(union.fields[tag]) | {union.tag: tag}


def places(shape: Shape, value: Any, place: Place) -> Iterator[tuple[Place, Shape]]:
    """Every part that the value has, outer ones first."""
    if value is ABSENT:
        return
    yield place, shape
    if shape.kind == "union":
        shape = shape.fields.get(value.get(shape.tag), Shape("object"))
    if shape.kind == "list" and shape.item:
        yield from places(shape.item, at(value, (0,)), (*place, 0))
    for name, inner in shape.fields.items():
        yield from places(inner, at(value, (name,)), (*place, name))
