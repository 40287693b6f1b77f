"""Says which attributes are free text. Text is, unless its name says what it holds."""

from schemas import Attribute

PLAIN_ENDINGS = """
action actions address addresses algorithm architecture asn branch capacity category categories cidr cidrs class
collation count day days direction domain domains duration edition email emails enabled family format fqdn fqdns
frequency gateway granularity group groups guid host hostname hosts id identity ids image interval ip ips kind level
location locations mask method methods mode model name names namespace offer operator origins period plan port ports
prefix prefixes priority product protocol protocols publisher range ranges region regions retention scope scopes
server servers service services severity size sizes sku space state status suffix tenant tier time timeout timezone
ttl type types unit version versions window zone zones
"""
# Terraform holds some numbers and switches as text.
NUMBER_ENDINGS = "enabled gb hours max mb min minutes percent percentage sec seconds threshold"
PLAIN = frozenset([*PLAIN_ENDINGS.split(), *NUMBER_ENDINGS.split()])
# Words from a fixed list, or read from a switch.
FIXED = ("caseless", "location", "keys")


def is_free(attribute: Attribute, words: list[str], kind: str) -> bool:
    """`words` are those of its transform, and `kind` is that of Azure's value."""
    if not attribute.is_text or kind in ("int", "bool") or any(word in FIXED for word in words):
        return False
    return attribute.kind == "map" or "json" in words or attribute.names[-1].rpartition("_")[2] not in PLAIN
