"""The one normaliser. Models, features and the store all see its output."""

import hashlib
import re
import unicodedata

_FOLDABLE = re.compile("[^²³¹¼-¾⁰-₟⅐-⅟]+")  # NFKC would turn 2³ into 23
_INVISIBLE = re.compile(
    "[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200e\u200f\u202a-\u202e\u2060-\u2069\ufe0e\ufe0f\ufeff\ud800-\udfff]"
)
_TYPOGRAPHY = str.maketrans("‘’“”–—−\u200b\u200c", "''\"\"---  ")
_TEMPLATE_MARKUP = re.compile(r"(?s:<!--.*?(?:-->|\Z))|^(?:#{1,6} .*|\*\*[^*\n]*\*\*:?\s*$|[-*] \[[ xX]\] .*)", re.M)
_BODY_CHARACTERS = 400
_SPACE_OUTSIDE_NUMBERS = re.compile(r"(?<!\d) | (?!\d)")


def normalise(text: str) -> str:
    """Fold case, spacing, character width and typographic quotes. Symbols and word order stay."""
    text = _INVISIBLE.sub("", text)
    if not text.isascii():
        text = _FOLDABLE.sub(lambda run: unicodedata.normalize("NFKC", run[0]), text)
        text = unicodedata.normalize("NFC", text.translate(_TYPOGRAPHY).casefold())
    return " ".join(text.lower().split())


def squeeze(normalised: str) -> str:
    """Equal for texts that differ only in case or spacing. A space between digits counts: 1 1/2 is not 11/2."""
    if not normalised.isascii():
        normalised = normalised.replace("i\u0307", "i").replace("ı", "i")  # Turkish pairs İ with i, and I with ı
    return _SPACE_OUTSIDE_NUMBERS.sub("", normalised)


def text_key(normalised: str) -> int:
    """A 64-bit hash of the squeezed text. It also gives texts an order that does not depend on their arrival."""
    return int.from_bytes(hashlib.blake2b(squeeze(normalised).encode(), digest_size=8).digest(), signed=True)


def is_blank(text: str) -> bool:
    return not (text[:1].isalnum() or normalise(text))


def body_opening(body: str) -> str:
    """The part of a body that is used: its start, less the comments, headings and tick boxes of issue templates."""
    return normalise(_TEMPLATE_MARKUP.sub(" ", body[: 20 * _BODY_CHARACTERS]))[:_BODY_CHARACTERS].strip()


def stored_text(question: str, opening: str) -> str:
    """A question as the matcher takes it: normalised, with its body's opening, if any, on a second line."""
    title = normalise(question)
    return f"{title}\n{opening}" if title and opening else title


def title_of(text: str) -> str:
    return text.partition("\n")[0]


def body_of(text: str) -> str:
    return text.partition("\n")[2]
