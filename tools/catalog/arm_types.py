"""Chooses how each ARM type is read."""

from dataclasses import dataclass
from typing import Any

import patterns
from definitions import Operation
from patterns import GROUP, NAME, SUBSCRIPTION


@dataclass
class Row:
    version: str
    listing: str
    life: str


def serving(operations: list[Operation], path: str, method: str = "GET") -> list[Operation]:
    usable = (each for each in operations if each.method == method and not (each.needs_options and method == "GET"))
    return [each for each in usable if patterns.covers(each.path, path)]


def choose(
    name: str, wanted: set[str], operations: list[Operation], vendored: set[str], overrides: dict[str, Any]
) -> Row | None:
    """`wanted` are the type's patterns. `None` if the definitions have no GET for any."""
    paths = {path for pattern in wanted for path in patterns.placements(pattern)}
    gets = {path: serving(operations, path) for path in paths}
    every = [each for found in gets.values() for each in found]
    if not every:
        return None
    served = {each.version: {path for path in paths if each.version in versions(gets[path])} for each in every}
    widest = max(map(len, served.values()))
    pinned = [version for version, names in overrides["versions"].items() if name in names]
    version = pinned[0] if pinned else best([each for each in every if len(served[each.version]) == widest], vendored)
    offered = [each for each in operations if each.version == version]
    is_made = name not in overrides["fixed"] and any(
        path.endswith(NAME) and each.path.endswith(NAME)
        for path in served[version]
        for each in serving(offered, path, "DELETE")
    )
    is_made = is_made or name in overrides["made"]
    is_gathered = name in overrides["gathered"]
    return Row(version, listing(served[version], offered, is_gathered), "made" if is_made else "fixed")


def versions(operations: list[Operation]) -> set[str]:
    return {each.version for each in operations}


def best(gets: list[Operation], vendored: set[str]) -> str:
    """The provider's stable version, else the newest stable one, else a preview.

    A stable version that is older than one the provider uses may lack what the provider reads, and so does not count.
    """
    used = versions([each for each in gets if each.package in vendored])
    stable = {version for version in versions(gets) if len(version) == len("2024-01-01")}
    recent = {version for version in stable if version >= max(used, default="")[: len(version)]}
    return max(used & recent or recent or used or versions(gets))


def listing(paths: set[str], offered: list[Operation], is_gathered: bool) -> str:
    def is_listed(scope: str, path: str) -> bool:
        return bool(serving(offered, scope + path.removeprefix(patterns.parent(path)).rpartition("/")[0]))

    parents = {patterns.parent(path).lower() for path in paths}
    path = min(paths)
    # A type that can also lie directly on the subscription has only those in the subscription's list.
    can_lie_on_subscription = bool(serving(offered, SUBSCRIPTION + path.removeprefix(patterns.parent(path))))
    is_in_groups = parents == {GROUP.lower()} and not can_lie_on_subscription
    if (is_gathered or is_in_groups or parents == {SUBSCRIPTION}) and is_listed(SUBSCRIPTION, path):
        return "subscription"
    if not all(parents) or not all(is_listed(patterns.parent(path), path) for path in paths):
        return "none"
    return "group" if parents == {GROUP.lower()} else "parent"
