"""What the provider's repository says: the types of each version, and the SDK packages that it uses."""

import re
from pathlib import Path

import repository


def import_examples(provider: Path, tag: str) -> dict[str, str]:
    """The ID in each type's import command; empty if it has none."""
    found = {}
    for path, text in repository.texts(provider, tag, repository.names(provider, tag, "website/docs/r")).items():
        heading = re.search(r"^# (azurerm_\w+)", text.replace("\\_", "_"), re.MULTILINE)
        from_file = "azurerm_" + Path(path).name.partition(".")[0]
        name = heading[1] if heading and f'resource "{from_file}"' not in text else from_file
        command = re.search(r"terraform import\s+\S+\s+(.+)", text)
        found[name] = command[1].strip().strip("\"'") if command else ""
    return found


def vendored(provider: Path, tag: str) -> set[str]:
    """As `network/2024-05-01/subnets`."""
    modules = repository.git(provider, "show", f"{tag}:vendor/modules.txt").decode()
    return set(re.findall(r"^github.com/hashicorp/go-azure-sdk/resource-manager/(\S+)$", modules, re.MULTILINE))
