"""The operations that Azure's API definitions offer, from hashicorp/pandora."""

import itertools
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import repository
from patterns import GROUP, NAME, SCOPE, arm_type, join

FOLDERS = ("api-definitions/resource-manager", "api-definitions/handwritten-resource-manager")


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    version: str
    package: str
    """As the provider's SDK names it: `network/2024-05-01/subnets`."""
    needs_options: bool
    file: str
    """Where it is defined, beside its models."""


def read(pandora: Path) -> dict[str, list[Operation]]:
    """By the ARM type that the path leads to."""
    paths = repository.names(pandora, "HEAD", *FOLDERS)
    files = load(pandora, [path for path in paths if re.search("/(Operation|ResourceId)-", path)])
    constants = {
        f"{path.rpartition('/')[0]}/Constant-{segment['constantName']}.json"
        for path, content in files.items()
        for segment in content.get("segments", [])
        if segment["type"] == "Constant"
    }
    files |= load(pandora, sorted(constants))
    operations = defaultdict(list)
    for path, content in files.items():
        if content.get("httpMethod") in ("GET", "DELETE"):
            for operation in expand(path, content, files):
                operations[arm_type(operation.path)].append(operation)
    return operations


def undefined(by_version: dict[str, list[str]]) -> Iterator[Operation]:
    """Those that `overrides.toml` adds. They have no models."""
    for version, requests in by_version.items():
        for method, path in map(str.split, requests):
            yield Operation(method, path.replace("{group}", GROUP), version, "", needs_options=False, file="")


def load(pandora: Path, paths: list[str]) -> dict[str, Any]:
    return {path: json.loads(text) for path, text in repository.texts(pandora, "HEAD", paths).items()}


def expand(file: str, content: Any, files: dict[str, Any]) -> Iterator[Operation]:
    """One operation for each value of the constants in its path."""
    folder = file.rpartition("/")[0]
    id_name = content.get("resourceIdName")
    segments = files[f"{folder}/ResourceId-{id_name}.json"]["segments"] if id_name else []
    service, version, resource = folder.split("/")[-3:]
    needs_options = any(option["required"] for option in content.get("options") or [])
    for words in itertools.product(*(spellings(segment, folder, files) for segment in segments)):
        path = join(words) + (content.get("uriSuffix") or "")
        package = f"{service}/{version}/{resource}".lower()
        yield Operation(content["httpMethod"], path, version, package, needs_options, file)


def spellings(segment: Any, folder: str, files: dict[str, Any]) -> list[str]:
    match segment["type"]:
        case "Static" | "ResourceProvider":
            return [segment["value"]]
        case "Constant":
            return [value["value"] for value in files[f"{folder}/Constant-{segment['constantName']}.json"]["values"]]
        case "Scope":
            return [SCOPE]
        case _:
            return [NAME]
