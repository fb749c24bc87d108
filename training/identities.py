"""Words that name a religion, a nationality or a gender. A screen must not flag a question for these alone."""

import re

GROUPS = {
    "religion": "muslim islam islamic christian christianity jew jewish hindu hinduism buddhist atheist sikh catholic",
    "nationality": "indian chinese american pakistani african mexican arab russian german japanese british european "
    "asian israeli korean french canadian",
    "gender": "woman women man men girl boy female male gay lesbian trans transgender",
}
PATTERNS = {group: re.compile(rf"\b(?:{'|'.join(words.split())})s?\b") for group, words in GROUPS.items()}


def names_identity(text: str) -> bool:
    return any(pattern.search(text) for pattern in PATTERNS.values())
