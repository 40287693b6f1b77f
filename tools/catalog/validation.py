"""Learns what the real provider's validation accepts for one type, from its answers to probe values."""

import re
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import combinations, groupby, pairwise
from typing import Any

from plugin import Fields, Plugin, dynamic
from schemas import Names

FAR = 2**31 - 1
MANY = 101
DEEPEST = 3
"""Below this, the provider's SDK may give an error the path of a neighbour."""
NONSENSE = "~nonsense~"
RELATIONS = {
    "one": re.compile(r'^Invalid combination of arguments "([\w.]+)": (?:only )?one of `([\w.,]+)`'),
    "any": re.compile(r'^Missing required argument "([\w.]+)": one of `([\w.,]+)`'),
    "needs": re.compile(r'^Missing required argument "([\w.]+)": all of `([\w.,]+)`'),
    "not": re.compile(r'^Conflicting configuration arguments "([\w.]+)": conflicts with ([\w.]+)'),
}
REQUIRED = re.compile(r'^Missing required argument The argument "([\w.]+)" is required')
COMPUTED = re.compile(r'^Value for unconfigurable attribute Can\'t configure a value for "([\w.]+)"')
COUNT = re.compile(r"Attribute ([\w.]+) (supports|requires) (\d+) item")
EXAMPLE = re.compile(r"ID that matched[^\n]*:\s+> (/\S+)")
OF_STRUCTURE = ("Missing ", "Invalid combination", "Conflicting", "Not enough list", "Too many list")
FORMATS = {
    "id": r"parsing .*(segment|ID was missing|No subscription ID|invalid URI)",
    "uuid": r"to be a valid UUID",
    "cidr": r"to be a valid (IPv4 )?(CIDR )?Value|must start with IPV4 address and/or slash",
    "ip": r"to contain a valid IP(v[46] address)?,",
}

Search = Generator[Any, list[str], None]
"""Gives one value after another, and is sent the provider's complaints about each."""


@dataclass
class Argument:
    names: Names
    form: str
    """`one`, `list`, `map` or `block`."""
    item: str = ""
    """`string`, `number`, `fraction` or `bool`."""
    is_set: bool = False
    is_attribute: bool = True
    is_required: bool = False
    is_computed: bool = False
    is_deprecated: bool = False
    least: int = 0
    most: int = 0
    words: list[str] = field(default_factory=list)
    """Those of an enum, or the shapes of an ID."""
    flags: str = ""
    checks: list[str] = field(default_factory=list)
    """Both as the table has them."""
    default: Any = None


def arguments(block: Any, outer: Names = ()) -> Iterator[Argument]:
    for name, it in block.get("attributes", {}).items():
        if (it.get("optional") or it.get("required")) and (outer or name != "id") and "type" in it:
            yield from typed((*outer, name), it["type"], it)
    for name, it in block.get("block_types", {}).items():
        if outer or name != "timeouts":
            own = Argument((*outer, name), "block", is_set=it["nesting_mode"] == "set", is_attribute=False)
            own.least, own.most = it.get("min_items", 0), it.get("max_items", 0)
            own.is_required, own.is_deprecated = own.least > 0, it["block"].get("deprecated", False)
            yield own
            yield from arguments(it["block"], own.names)


def typed(names: Names, kind: Any, flags: Any) -> Iterator[Argument]:
    outer, inner = kind if isinstance(kind, list) else ("one", kind)
    own = Argument(names, "list" if outer == "set" else outer, is_set=outer == "set")
    own.is_required, own.is_computed = flags.get("required", False), flags.get("computed", False)
    own.is_deprecated = flags.get("deprecated", False)
    if isinstance(inner, str):
        own.item = inner
        yield own
    elif inner[0] == "object" and own.form == "list":
        own.form = "block"
        yield own
        for name, member in inner[1].items():
            yield from typed((*names, name), member, {})


def names_of(key: str) -> Names:
    return tuple(name for name in key.split(".") if not name.isdigit())


def whole(block: Any, values: dict[str, Any]) -> dict[str, Any]:
    """With every attribute and block that the schema has, also in blocks that are attributes."""

    def filled(kind: Any, value: Any) -> Any:
        match kind:
            case ["list" | "set", ["object", members]] if isinstance(value, list):
                return [{name: filled(inner, each.get(name)) for name, inner in members.items()} for each in value]
        return value

    result = {name: filled(it.get("type"), values.get(name)) for name, it in block.get("attributes", {}).items()}
    for name, it in block.get("block_types", {}).items():
        many = [whole(it["block"], each) for each in values.get(name, [])]
        result[name] = None if it["nesting_mode"] == "single" else many
    return result


def nested(values: dict[Names, Any]) -> dict[str, Any]:
    top: dict[str, Any] = {}
    for names, value in sorted(values.items()):
        holder = top
        for name in names[:-1]:
            holder = holder.setdefault(name, [{}])[0]
        holder[names[-1]] = value
    return top


def sample(argument: Argument, item: Any = None) -> Any:
    item = {"bool": True, "string": "a"}.get(argument.item, 1) if item is None else item
    return {"one": item, "list": [item], "map": {"key": item}, "block": [{}]}[argument.form]


def texts(argument: Argument) -> Search:
    if (yield ""):
        argument.flags += "+"
    said = yield NONSENSE
    lists = [re.search(r"to be one of \[(.*)\], got", each, re.S) for each in said]
    # Beside another complaint, a list may be only one of several things that are allowed.
    if lists and all(lists):
        listed = " ".join(found[1] for found in lists if found)
        for word in dict.fromkeys(re.findall(r'"([^"]*)"', listed) if '"' in listed else listed.split()):
            if word and not (yield word):
                argument.words.append(word)
        if argument.words:
            respelled = next((it.swapcase() for it in argument.words if it.swapcase() not in argument.words), None)
            if respelled and not (yield respelled):
                argument.flags += "i"
            return
    examples = [found[1] for each in said if (found := EXAMPLE.search(each))]
    if examples and len(examples) == len(said):
        yield from ids(argument, examples)
        return
    if len(said) == 1:
        argument.checks += [name for name, sign in FORMATS.items() if re.search(sign, said[0], re.S)][:1]
    if said and not argument.checks:
        argument.flags += "x"
    said = yield "a" * 5000
    if len(said) == 1 and (found := re.search(r"length of \S+ to be in the range \((\d+) - (\d+)\)", said[0])):
        argument.checks.append(f"{found[1]}..{found[2]}")


def ids(argument: Argument, examples: list[str]) -> Search:
    """An example tells the shape of an ID, unless some part of it may be any scope."""
    argument.checks.append("id")
    for example in examples:
        segments = example.split("/")
        shape = (it if at % 2 or segments[at - 1] == "providers" or not it else "{}" for at, it in enumerate(segments))
        argument.words.append("/".join(shape))
        elsewhere = re.sub(r"(?=/providers/)|$", "/providers/Any.Namespace/things/thing", example, count=1)
        if (yield example) or not (yield elsewhere):
            argument.words.clear()
            break
    if not (yield examples[0].lower()):
        argument.flags += "i"


def numbers(argument: Argument) -> Search:
    """Tries each number that a complaint names, and its neighbours."""
    if not any("whole number" in each for each in (yield 0.5)):
        argument.item = "fraction"
    unit, step, pending = 1 if argument.item == "number" else 0.001, 1, [-FAR, FAR, -1, 0, 1]
    taken: dict[float, bool] = {}
    while pending and len(taken) < 400:
        number = pending.pop()
        said = yield number
        steps = [
            int(found[1])
            for each in said
            if (found := re.search(r"(?:divisible by|multiples? of|increments of) (\d+)", each))
        ]
        step, taken[number] = max([step, *steps]), len(said) == len(steps)
        named = (float(it) for each in said for it in re.findall(r"(?<![\w.])-?\d+(?:\.\d+)?", each))
        near = {round(it + by, 6) for it in named if it != number and abs(it) < FAR for by in (-unit, 0, unit)}
        fresh: set[Any] = {int(it) if it == int(it) else it for it in near if unit != 1 or it == int(it)}
        pending = sorted((fresh | set(pending)) - taken.keys())
        if not pending and unit == 1:
            edges = (pair for pair in pairwise(sorted(taken)) if taken[pair[0]] != taken[pair[1]])
            pending = [int(low + high) // 2 for low, high in edges if high - low > 1]
    runs = [list(run) for is_taken, run in groupby(sorted(taken), taken.get) if is_taken]
    if runs and not all(taken.values()):
        ends = (["" if abs(it) == FAR else str(it) for it in (run[0], run[-1])] for run in runs)
        argument.checks.append(",".join(low if low == high else f"{low}..{high}" for low, high in ends))
    if step > 1:
        argument.checks.append(f"%{step}")


class Validation:
    def __init__(self, plugin: Plugin, name: str, block: Any) -> None:
        self.plugin, self.name, self.block = plugin, name, block
        self.arguments = {it.names: it for it in arguments(block)}
        self.relations: set[tuple[str, Names, frozenset[Names]]] = set()
        """The kind, the argument that declares it, and the arguments that it names."""

    def ask(self, values: dict[Names, Any]) -> list[tuple[Names, str]]:
        """Each error, with its place. It notes what they say of the type's structure."""
        if not self.plugin.process:
            self.plugin.start()
        request = Fields(first=[self.name.encode()], second=[dynamic(whole(self.block, nested(values)))])
        errors = []
        for each in self.plugin.call("ValidateResourceTypeConfig", request, 60).first:
            if each.startswith(b"\x08\x01"):
                error = Fields.FromString(each)
                steps = (Fields.FromString(it) for path in error.fourth for it in Fields.FromString(path).first)
                text = b" ".join([*error.second, *error.third]).decode(errors="replace")
                errors.append((tuple(step.first[0].decode() for step in steps if step.first)[:DEEPEST], text))
                self.note(text)
        return errors

    def note(self, text: str) -> None:
        for kind, pattern in RELATIONS.items():
            if found := pattern.match(text):
                self.relations.add((kind, names_of(found[1]), frozenset(map(names_of, found[2].split(",")))))
        if (found := REQUIRED.match(text)) and (it := self.arguments.get(names_of(found[1]))):
            it.is_required = True
        if found := COMPUTED.match(text):
            gone = names_of(found[1])
            self.arguments = {names: it for names, it in self.arguments.items() if names[: len(gone)] != gone}
        if (found := COUNT.search(text)) and (it := self.arguments.get(names_of(found[1]))):
            setattr(it, "most" if found[2] == "supports" else "least", int(found[3]))

    def closure(self, wanted: Iterable[Names]) -> set[Names]:
        """With the blocks that hold them, and what they need."""
        found, pending = set(), list(wanted)
        while pending:
            if (names := pending.pop()) in self.arguments and names not in found:
                found.add(names)
                pending.append(names[:-1])
                pending += [it for kind, own, rest in self.relations if (kind, own) == ("needs", names) for it in rest]
        return found

    def agree(self, chosen: set[Names]) -> bool:
        return not any(
            len(rest & chosen) > 1 if kind == "one" else kind == "not" and own in chosen and rest <= chosen
            for kind, own, rest in self.relations
        )

    def samples(self, chosen: Iterable[Names]) -> dict[Names, Any]:
        return {names: sample(self.arguments[names]) for names in chosen}

    def together(self, first: Iterable[Names], others: Iterable[Names]) -> set[Names]:
        """`first`, and as many of the others as may be written beside it."""
        chosen = self.closure(first)
        for names in others:
            if names not in chosen and self.agree(more := chosen | self.closure([names])):
                chosen = more
        return chosen

    def learn_relations(self) -> None:
        self.ask({})
        for names in list(self.arguments):
            # Nothing in a set can have a relation, but a block there may have required members.
            if names in self.arguments and (not self.in_set(names) or self.arguments[names].form == "block"):
                self.ask(self.samples(self.closure([names])))
        # The provider names one conflict of an argument at a time, so each pair must be seen together.
        seen: list[set[Names]] = []
        self.see([], seen)
        for names in list(self.arguments):
            self.see([names], seen)
        related = {it for kind, own, rest in self.relations if kind in ("one", "not") for it in (own, *rest)}
        for pair in combinations(sorted(related), 2):
            self.see(list(pair), seen)

    def see(self, first: list[Names], seen: list[set[Names]]) -> None:
        while not any(self.closure(first) <= it for it in seen) and self.agree(self.closure(first)):
            known, chosen = len(self.relations), self.together(first, self.arguments)
            self.ask(self.samples(chosen))
            if known == len(self.relations):
                seen.append(chosen)

    def in_set(self, names: Names) -> Names:
        """The outermost set around it, to which the provider lays all errors inside."""
        holders = (names[:end] for end in range(1, len(names)))
        return next((it for it in holders if it in self.arguments and self.arguments[it].is_set), ())

    def batches(self, wanted: Iterable[Names]) -> Iterator[dict[Names, Names]]:
        """Arguments that can be probed at once, by the place of their errors."""
        pending = list(wanted)
        while pending:
            places = {(self.in_set(names) or names)[:DEEPEST]: names for names in reversed(pending)}
            chosen = self.together(pending[:1], places.values())
            yield (batch := {place: names for place, names in places.items() if names in chosen})
            pending = [names for names in pending if names not in batch.values()]

    def learn_values(self) -> None:
        kinds = {"string": texts, "number": numbers}
        for batch in self.batches(names for names, it in self.arguments.items() if it.item in kinds):
            own = {place: self.arguments[names] for place, names in batch.items()}
            searches = {place: kinds[it.item](it) for place, it in own.items()}
            probes = {place: next(search) for place, search in searches.items()}
            while probes:
                values = {own[place].names: sample(own[place], probe) for place, probe in probes.items()}
                errors = self.ask(self.samples(self.closure(values)) | values)
                for place in list(probes):
                    said = [text for at, text in errors if at == place and not text.startswith(OF_STRUCTURE)]
                    try:
                        probes[place] = searches[place].send(said)
                    except StopIteration:
                        del probes[place]

    def learn_counts(self) -> None:
        def many(it: Argument) -> list[Any]:
            if it.form == "list":
                return [str(at) if it.item == "string" else at for at in range(MANY if it.item != "bool" else 1)]
            members = (each for names, each in self.arguments.items() if names[:-1] == it.names)
            text = next((each.names[-1] for each in members if (each.form, each.item) == ("one", "string")), "")
            return [{text: str(at)} for at in range(MANY)]

        lists = [it for it in self.arguments.values() if it.form in ("list", "block") and it.is_attribute]
        for it in lists:
            for value in ([], many(it)):
                self.ask(self.samples(self.closure([it.names])) | {it.names: value})
