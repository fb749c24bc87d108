"""Rule-made variants of a question, each with its rule's label. A rule gives None where it cannot act."""

import re
from collections.abc import Callable, Iterable, Iterator
from random import Random

Rule = Callable[[str, Random], str | None]

_FILLER = "a an the i my me you your is are was were do does did can could should would what which some there it"
_NAME = r"(?!(?:{})\b)[a-z]{{3,}}".format(
    "|".join([*_FILLER.split(), "how", "why", "get", "best", "way", "and", "for"])
)
_ROLES = re.compile(rf"\b({_NAME})( (?:to|than|into|from|on|in|over|before|after|with|for) (?:an? |the )?)({_NAME})\b")
_PEERS = re.compile(rf"\b({_NAME})( (?:and|or|vs\.?) )({_NAME})(?=[?.,]|$)")
_TASK = re.compile(r"how (?:do|can|should) (?:i|you|we) (.{8,}) (?:in|on|with|using) (\w+(?: \w+)?)\?")
_OPPOSITE_PAIRS = (
    "enable disable, add remove, install uninstall, open close, start stop, increase decrease, lock unlock, buy sell, "
    "gain lose, best worst, upload download, import export, show hide, before after, highest lowest, good bad, "
    "block unblock, activate deactivate, advantages disadvantages, love hate, most least, connect disconnect"
)
_OPPOSITES = {a: b for pair in _OPPOSITE_PAIRS.split(", ") for a, b in (pair.split(), pair.split()[::-1])}


def _replace_one(pattern: str | re.Pattern[str], new: Callable[[re.Match[str], Random], str]) -> Rule:
    def rule(text: str, chance: Random) -> str | None:
        if not (matches := list(re.finditer(pattern, text))):
            return None
        found = chance.choice(matches)
        return text[: found.start()] + new(found, chance) + text[found.end() :]

    return rule


def _swap(found: re.Match[str], chance: Random) -> str:
    return found.expand(r"\3\2\1")


def _typo(found: re.Match[str], chance: Random) -> str:
    word, at = found[0], chance.randrange(1, len(found[0]) - 1)
    return (
        word[:at]
        + chance.choice([word[at + 1], word[at + 1] + word[at], word[at] + word[at : at + 2]])
        + word[at + 2 :]
    )


def keywords(text: str, chance: Random) -> str | None:
    kept = [word for word in re.findall(r"[\w+#']+", text) if word not in _FILLER.split()]
    return " ".join(kept) if len(kept) > 2 else None


def headline(text: str, chance: Random) -> str | None:
    """Turns "how do i parse a date in python?" into "python: parse date"."""
    found = _TASK.fullmatch(text)
    return found and f"{found[2]}: {keywords(found[1], chance) or found[1]}"


RULES: dict[str, tuple[Rule, bool]] = {
    "swap_roles": (_replace_one(_ROLES, _swap), False),
    "swap_coordinated": (_replace_one(_PEERS, _swap), True),
    "typo": (_replace_one(r"\b[a-z]{5,}\b", _typo), True),
    "keywords": (keywords, True),
    "headline": (headline, True),
    "change_number": (_replace_one(r"\b\d{1,9}\b", lambda n, chance: str(int(n[0]) + chance.randint(1, 9))), False),
    "negate": (
        _replace_one(r"^why (?:do|does|did|is|are|should)\b(?!.*(?:\bnot\b|n't))", lambda m, _: f"{m[0]}n't"),
        False,
    ),
    "opposite": (_replace_one(rf"\b(?:{'|'.join(_OPPOSITES)})\b", lambda word, _: _OPPOSITES[word[0]]), False),
}


def make_variants(texts: Iterable[str], per_rule: int, chance: Random) -> Iterator[tuple[str, str, bool, str]]:
    """A normalised text, its variant, their label and the rule's name; up to `per_rule` of each."""
    shuffled = [text for text in texts if 15 < len(text) < 200]
    for name, (rule, label) in RULES.items():
        chance.shuffle(shuffled)
        made = ((text, variant) for text in shuffled if (variant := rule(text, chance)) and variant != text)
        yield from ((text, variant, label, name) for _, (text, variant) in zip(range(per_rule), made, strict=False))
