"""IDs with `{}` for each name, and a leading `{scope}` for whatever an extension resource is attached to."""

from collections.abc import Iterable

NAME = "{}"
SCOPE = "{scope}"
SUBSCRIPTION = "/subscriptions/{}"
GROUP = f"{SUBSCRIPTION}/resourceGroups/{NAME}"
SCOPES = (SUBSCRIPTION, GROUP, f"{GROUP}/providers/Any.Namespace/things/{NAME}")


def words(pattern: str) -> list[str]:
    return pattern.removeprefix(SCOPE).split("/")[1:]


def join(segments: Iterable[str]) -> str:
    """A scope anywhere but at the start is a name that was defined loosely."""
    path = "".join(f"/{segment}" for segment in segments)
    return path.replace(f"/{SCOPE}", f"/{NAME}").replace(f"/{NAME}", SCOPE, path.startswith(f"/{SCOPE}"))


def arm_type(pattern: str) -> str:
    """In lower case. A list has the type of its members."""
    parts = words(pattern.lower())
    found = ""
    for collection, name in zip(parts[::2], [*parts[1::2], ""], strict=False):
        if collection == "providers":
            found = name
        elif found:
            found += f"/{collection}"
    return found or f"microsoft.resources/{''.join(parts[::2][-1:])}"


def is_whole(pattern: str) -> bool:
    """Whether it names one resource."""
    parts = words(pattern.lower())
    is_rooted = parts[:1] in (["subscriptions"], ["providers"])
    return is_rooted and len(parts) % 2 == 0 and parts[-2] != "providers" and NAME not in parts[::2] and all(parts)


def of_example(example: str) -> str:
    """Every second word is a name, unless it is a namespace."""
    parts = example.rstrip("/").split("/")[1:]
    is_name = [index % 2 == 1 and parts[index - 1].lower() != "providers" for index in range(len(parts))]
    return "".join(f"/{NAME if hidden else part}" for part, hidden in zip(parts, is_name, strict=True))


def parent(pattern: str) -> str:
    rest = pattern.rsplit("/", 2)[0]
    return rest.rsplit("/", 2)[0] if words(rest.lower())[-2:-1] == ["providers"] else rest


def placements(pattern: str) -> list[str]:
    return [pattern.replace(SCOPE, scope) for scope in SCOPES] if pattern.startswith(SCOPE) else [pattern]


def covers(offered: str, wanted: str) -> bool:
    """Whether a path of the definitions serves `wanted`. A name in either stands for any name in the other."""
    left, right = words(offered.lower()), words(wanted.lower())
    if offered.startswith(SCOPE):
        right = right[-len(left) :]
    pairs = enumerate(zip(left, right, strict=False))
    return len(left) == len(right) and all(a in (b, NAME) or (b == NAME and index % 2 == 1) for index, (a, b) in pairs)


def is_child(pattern: str) -> bool:
    return arm_type(pattern).count("/") > 1
