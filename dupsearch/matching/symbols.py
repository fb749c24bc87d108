"""Symbols that carry meaning. The models skim them as punctuation: to them C++ is nearly C#, and 2+3 is 2*3."""

import re
import unicodedata
from dataclasses import dataclass, replace
from functools import lru_cache

_SPELLED = {
    "+": "plus and add sum positive with over above",
    "-": "minus negative",
    "*": "times x by star multiplied multiply into",
    "#": "sharp number no hashtag",
    "=": "equal equals is be",
    "^": "power squared square cubed cube",
    "<": "less under below",
    ">": "greater more over above",
    "!": "factorial not",
    ".": "dot point",
}
"""Words that may stand in a symbol's place."""
_OPERATORS = frozenset("*#^\\")
_SUFFIX = re.compile(r"\w+(--)(?![\w-])|[^\W\d](-)(?![\w-])|\d+(!)[ ?]")  # i--, blood group a-, 5!
_SERIAL = re.compile(r"(\d{5,})")
_RUNS = re.compile(r"[^\W_]+|[\W_]+")
_PLAIN = re.compile(r"(?:[^\W_]++[,.?'\"]{0,2}+ ?+)*+")


@dataclass(frozen=True)
class _Sign:
    symbols: str
    before_word: bool
    binding: bool
    """Leaving it out changes the meaning (C++). A sign that does not bind ($) only clashes with another sign."""


@dataclass(frozen=True)
class _Signs:
    words: frozenset[str]
    by_word: dict[str, set[_Sign]]
    symbols: frozenset[str]


def symbols_differ(a: str, b: str) -> bool:
    """Whether the texts put different symbols in one place, or one drops a symbol that the meaning needs."""
    if _PLAIN.fullmatch(a) and _PLAIN.fullmatch(b):
        return False
    left, right = _find_signs(a), _find_signs(b)
    if left.symbols - right.symbols and right.symbols - left.symbols:
        return True
    return _contradicts(left, right) or _contradicts(right, left)


def serial_numbers_differ(a: str, b: str) -> bool:
    """Whether one template holds two long numbers. The models read digits in pieces, and confuse 481213 with 481231."""
    left, right = _SERIAL.split(a), _SERIAL.split(b)
    return left[::2] == right[::2] and sorted(left[1::2]) != sorted(right[1::2])


def _contradicts(one: _Signs, other: _Signs) -> bool:
    for word, signs in one.by_word.items():
        if word not in other.words:
            continue
        theirs = other.by_word.get(word, set())
        for sign in signs - theirs:
            if theirs - signs or (sign.binding and not _spelled_out(sign, other.words - one.words)):
                return True
    return False


def _spelled_out(sign: _Sign, words: frozenset[str]) -> bool:
    return all(not words.isdisjoint(_SPELLED.get(symbol, "").split()) for symbol in sign.symbols)


@lru_cache(maxsize=4096)
def _find_signs(text: str) -> _Signs:
    runs = ["", *_RUNS.findall(text), ""]
    by_word: dict[str, set[_Sign]] = {}
    for left, gap, right in zip(runs, runs[1:], runs[2:], strict=False):
        if gap != " " and not gap[0].isalnum() and (sign := _sign(left, gap, right)):
            word = right if sign.before_word else left
            by_word.setdefault(word, set()).add(sign if sign.binding else replace(sign, before_word=False))
    symbols = frozenset(sign.symbols for signs in by_word.values() for sign in signs)
    return _Signs(frozenset(runs), by_word, symbols)


def _sign(left: str, gap: str, right: str) -> _Sign | None:
    """What the characters between two words mean, or None for the punctuation of ordinary prose."""
    marks = gap.replace(" ", "")
    operands = _is_operand(left) and _is_operand(right)
    leading = bool(right) and not operands and not gap.endswith(" ") and (gap.startswith(" ") or not left)
    operators = "".join(mark for mark in marks if mark in _OPERATORS or unicodedata.category(mark) == "Sm")
    if operators := operators.replace("~", ""):
        markup = (not operators.strip("*") and not _is_operand(left)) or (operators == "#" and leading)
        or_more = operators == "+" and len(left) > 1 and left.isdigit() and not operands  # 18+
        return _Sign("!=" if "!=" in gap else operators, leading, binding=not (markup or or_more))
    if operands and marks in ("-", "/", "%", ":"):
        return _Sign(marks, before_word=False, binding=False)
    if leading and (marks == "." or (marks == "-" and right[0].isdigit())):  # .net, -1
        return _Sign(marks, before_word=True, binding=True)
    if suffix := _SUFFIX.match(f"{left}{gap}{right[:1]}"):
        return _Sign(suffix[suffix.lastindex or 0], before_word=False, binding=True)
    if units := "".join(mark for mark in marks if mark in "%@°" or unicodedata.category(mark) == "Sc"):
        return _Sign(units, leading, binding=False)
    bare = _bare_punctuation(gap, at_end=not right)
    if not bare or (bare == "&" and left.isdigit()):
        return None
    return _Sign(bare, before_word=not left, binding=False)


def _bare_punctuation(gap: str, at_end: bool) -> str:
    """Punctuation that stands as a word of its own, as in "what does ?? mean", or an empty pair of brackets."""
    if brackets := re.search(r"\(\)|\[\]|\{\}", gap):
        return brackets[0]
    pieces = gap.split(" ")
    alone = "".join(pieces[1:-1]) + (pieces[-1].rstrip("?!.") if at_end and len(pieces) > 1 else "")
    return "".join(mark for mark in alone.strip("'\"`") if mark.isascii())


def _is_operand(word: str) -> bool:
    return len(word) == 1 or word.isdigit()
