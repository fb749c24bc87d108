"""Text that a model cannot read: other scripts, emoji, bare punctuation. It is compared letter for letter."""

import unicodedata
import zlib
from collections.abc import Sequence

import numpy as np
import regex

from dupsearch.arrays import Floats
from dupsearch.normalise import squeeze

_PICTURE = r"[[\p{Extended_Pictographic}\p{Regional_Indicator}\p{Emoji_Modifier}]--[©®™]]"
_PICTURES = regex.compile(_PICTURE, regex.V1)
_PICTURE_IN_SENTENCE = regex.compile(rf"(?>\W*\w.*?{_PICTURE}).*[\p{{L}}\p{{N}}?]", regex.V1)
_LETTERS = regex.compile(r"[\p{L}\p{Nd}]")
_WORDS = regex.compile(r"\w+")
_LONGEST_WORD = 100  # WordPiece reads a longer word as the unknown token
_LONG_WORDS = regex.compile(rf"\b\w{{{_LONGEST_WORD},}}")
_LITERAL_CHARACTERS = 2000


class Scripts:
    """The writing systems that a model declares, by their Unicode names."""

    def __init__(self, names: Sequence[str]) -> None:
        known = "".join(rf"\p{{Script={name}}}" for name in (*names, "Common", "Inherited"))
        self._foreign = regex.compile(rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{known}]]", regex.V1)

    def mostly_foreign(self, text: str) -> bool:
        return not text.isascii() and 2 * len(self._foreign.findall(text)) > len(_LETTERS.findall(text))

    def unreadable(self, text: str) -> bool:
        """Whether the model's vector for this text would mean nothing."""
        return not _LETTERS.search(text) or self.mostly_foreign(text)

    def unseen(self, text: str) -> tuple[str, bool]:
        """The emoji and foreign letters of a text, and whether they are part of what it asks."""
        foreign = self._foreign.findall(text)
        return "".join(foreign + _PICTURES.findall(text)), bool(foreign or _PICTURE_IN_SENTENCE.match(text))

    def differ(self, a: str, b: str) -> bool:
        """Whether two texts differ in a part that the model cannot read."""
        if (self.unreadable(a) or self.unreadable(b)) and _spelling(a) != _spelling(b):
            return True
        if max(len(a), len(b)) >= _LONGEST_WORD and _long_words(a) != _long_words(b):
            return True
        if a.isascii() and b.isascii():
            return False
        return self._foreign.findall(a) != self._foreign.findall(b) or _pictures_differ(a, b) or _accents_differ(a, b)


def literal_embedding(text: str, dimensions: int) -> Floats:
    """Hash character trigrams, so that unreadable texts are neighbours when they are spelled alike."""
    half = _LITERAL_CHARACTERS // 2
    padded = f" {_spelling(text if len(text) <= _LITERAL_CHARACTERS else text[:half] + text[-half:])} "
    hashes = np.array([zlib.crc32(padded[at : at + 3].encode()) for at in range(max(1, len(padded) - 2))])
    return np.bincount((hashes >> 1) % dimensions, weights=(hashes & 1) * 2 - 1, minlength=dimensions).astype(
        np.float32
    )


def _spelling(text: str) -> str:
    """A text's letters and digits or, where it has none, all of it."""
    return squeeze(" ".join(_WORDS.findall(text)) if _LETTERS.search(text) else text)


def _long_words(text: str) -> list[str]:
    return [word for word in _LONG_WORDS.findall(text) if word.isascii()]


def _pictures_differ(a: str, b: str) -> bool:
    """An emoji before or after the words is decoration, so long as the other text has none."""
    left, right = _PICTURES.findall(a), _PICTURES.findall(b)
    if left and right:
        return left != right
    return bool(left or right) and bool(_PICTURE_IN_SENTENCE.match(a if left else b))


def _accents_differ(a: str, b: str) -> bool:
    """The tokenizer drops accents. "cafe" may stand for "café", but "má" is not "mà"."""
    left, right = ({word for word in _WORDS.findall(text) if not word.isascii()} for text in (a, b))
    return not {_bare(word) for word in left - right}.isdisjoint(_bare(word) for word in right - left)


def _bare(word: str) -> str:
    return "".join(letter for letter in unicodedata.normalize("NFD", word) if not unicodedata.combining(letter))
