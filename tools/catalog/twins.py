"""Gives a block the lines of the type that it mirrors, where the provider picks its element by name."""

from typing import Any

import schemas
from feeds import Feed
from lines import Line


def mirror(tables: dict[str, list[Line]], name: str, twin: dict[str, str], schema: Any) -> list[Line]:
    block = twin["block"]
    settable = schemas.settable(schema["resource_schemas"][name]["block"])
    members = {".".join(it.names[1:]) for it in settable if it.names[0] == block}
    mirrored = {"name": (f"{block}[].name", "name", "-", "-")}
    for attribute, path, transform, absent in tables["azurerm_" + twin["like"]]:
        if (bare := attribute.replace("[]", "")) in members:
            mirrored.setdefault(bare, (f"{block}[].{attribute}", path.removeprefix("properties."), transform, absent))
    others = [line for line in tables[name] if not line[0].startswith((f"{block}.", f"{block}["))]
    return [*others, (f"{block}[]", twin["path"], "blocks key=name partial", "-"), *mirrored.values()]


def unmirrored(fed: list[Feed], mirrored: list[Line], twin: dict[str, str]) -> list[Feed]:
    """The provider skipped the element in every trial, so its properties only seemed to be idle."""
    compared = {line[0].replace("[]", "") for line in mirrored if line[1] != "-"}
    rows = (
        (name, [it for it in paths.split() if name != "-" or not it.startswith(twin["path"])]) for name, paths in fed
    )
    return [(name, " ".join(paths)) for name, paths in rows if paths and name not in compared]
