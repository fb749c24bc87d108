"""The one matcher behind every command. A probability depends on the two texts and on nothing else."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from dupsearch.arrays import Flags, Floats, Vectors, cosines, to_vectors, unit
from dupsearch.hardware import Device, choose_device
from dupsearch.matching.excerpts import differing_excerpts
from dupsearch.matching.features import (
    Features,
    numbers_clash,
    pair_features,
    reordering,
    sigmoid,
    weigh,
    with_reranker,
)
from dupsearch.matching.scripts import Scripts, literal_embedding
from dupsearch.matching.symbols import serial_numbers_differ, symbols_differ
from dupsearch.normalise import body_of, squeeze, title_of
from dupsearch.runtime.folder import ModelFolder
from dupsearch.runtime.networks import Networks, open_backend

# Work is skipped along ramps and not at cut-offs, so that rounding on a GPU cannot make a probability jump.
_RERANK_RAMP = 0.04
_DOUBT, _DOUBT_RAMP = 1.5, 0.75
"""A pair whose logit is within `_DOUBT` of zero is also read in the other order."""
_BLIND_WEIGHT = 0.05
"""A pair that differs where the model is blind gets this times its squared cosine."""
_SWAP, _SAME_WORDS = 0.04, 0.9
"""A pair is suspect from this much reordering, or with clashing numbers and words this alike."""
_UNSEEN_WEIGHT, _DECORATION_WEIGHT, _BODY_WEIGHT = 0.6, 0.15, 0.5
"""What each adds to a vector of length 1."""
_TERSE_WORDS, _AGREEMENT_RAMP = 3, 0.3
_SAME_SPELLING = 0.95
"""For texts that the model cannot read, and that differ only in punctuation."""


class Matcher:
    """Takes texts as `normalise` or `stored_text` gives them. The networks load when they are first needed."""

    def __init__(self, model: ModelFolder, device: str = "auto", threads: int | None = None) -> None:
        self.model = model
        self.scripts = Scripts(model.scripts)
        self._wanted_device, self._threads = device, threads

    @cached_property
    def device(self) -> Device:
        return choose_device(self._wanted_device)

    @cached_property
    def networks(self) -> Networks:
        return Networks(self.model, open_backend(self.model, self.device, self._threads))

    @cached_property
    def chunk(self) -> int:
        """How many texts or pairs a call needs to keep the networks busy."""
        return self.networks.chunk

    def warm_up(self) -> None:
        self.probabilities(["why is that"], ["why is that so"], self.cosines(["why is that"], ["why is that"]))

    def embed(self, texts: Sequence[str]) -> Vectors:
        """A body pulls its title's vector towards itself, which helps the search to find candidates."""
        vectors = self._embed(list(map(title_of, texts)))
        if (with_body := _have_bodies(texts)).any():
            bodies = self._embed(list(map(body_of, _pick(texts, with_body))))
            vectors[with_body] = to_vectors(unit(vectors[with_body]) + _BODY_WEIGHT * unit(bodies))
        return vectors

    def _embed(self, texts: Sequence[str]) -> Vectors:
        rows = np.empty((len(texts), self.model.dimensions), np.float32)
        unreadable = np.fromiter(map(self.scripts.unreadable, texts), bool, len(texts))
        for row in np.flatnonzero(unreadable).tolist():
            rows[row] = literal_embedding(texts[row], self.model.dimensions)
        if not unreadable.all():
            rows[~unreadable] = self.networks.embed(_pick(texts, ~unreadable))
        # Without this, "what does 😀 mean" has one vector for every emoji, and those crowd out its true match.
        for row, text in enumerate(texts):
            if not text.isascii() and not unreadable[row] and (unseen := self.scripts.unseen(text))[0]:
                literal = literal_embedding(unseen[0], self.model.dimensions)
                weight = _UNSEEN_WEIGHT if unseen[1] else _DECORATION_WEIGHT
                rows[row] += weight * np.linalg.norm(rows[row]) * literal / max(1, float(np.linalg.norm(literal)))
        return to_vectors(rows)

    def cosines(self, first: Sequence[str], second: Sequence[str]) -> Floats:
        rows = {text: row for row, text in enumerate({*first, *second})}
        vectors = self.embed(list(rows))
        left, right = (np.array([rows[text] for text in side], np.int64) for side in (first, second))
        return cosines(vectors, vectors, left, right)

    def probabilities(self, first: Sequence[str], second: Sequence[str], cosine: Floats) -> Floats:
        """The probability that each pair asks the same thing, given the cosine of its vectors.

        Titles decide, so a template in the bodies cannot make a duplicate. Only under a title that says little,
        such as "Bug report", must the bodies agree as well.
        """
        titles = list(map(title_of, first)), list(map(title_of, second))
        left, right = _have_bodies(first), _have_bodies(second)
        cosine = cosine.copy()
        cosine[left | right] = self.cosines(_pick(titles[0], left | right), _pick(titles[1], left | right))
        result = self._judge(*titles, cosine)
        both = np.flatnonzero(left & right & (result > _BLIND_WEIGHT)).tolist()
        terse = [row for row in both if min(len(side[row].split()) for side in titles) <= _TERSE_WORDS]
        result[terse] = np.minimum(
            result[terse], self._agreement([(body_of(first[row]), body_of(second[row])) for row in terse])
        )
        return result

    def suspects(self, first: Sequence[str], second: Sequence[str]) -> Flags:
        """Without the networks: which pairs differ in a way that a cosine overlooks."""
        first, second = list(map(title_of, first)), list(map(title_of, second))
        any_order, reordered = reordering(first, second)
        suspect = reordered > _SWAP
        for row, (a, b) in enumerate(zip(first, second, strict=True)):
            suspect[row] |= self._blind(a, b) or (any_order[row] >= _SAME_WORDS and numbers_clash(a, b))
        return suspect

    def blend_inputs(self, first: Sequence[str], second: Sequence[str]) -> tuple[Features, Flags]:
        """What the blend weighs for each pair of titles in doubt, and which pairs no rule decides first."""
        features = pair_features(first, second, cosine := self.cosines(first, second))
        trust = self._trust(cosine)
        both = (self._rerank(first, second, trust > 0) + self._rerank(second, first, trust > 0)) / 2
        ruled = [
            squeeze(a) == squeeze(b) or self._blind(a, b) or self.scripts.unreadable(a)
            for a, b in zip(first, second, strict=True)
        ]
        return self._with_reranker(features, both, trust), ~np.array(ruled, bool)

    def _blind(self, a: str, b: str) -> bool:
        return self.scripts.differ(a, b) or symbols_differ(a, b) or serial_numbers_differ(a, b)

    def _agreement(self, bodies: Sequence[tuple[str, str]]) -> Floats:
        """From near 0 to 1: how related two bodies are where they differ."""
        excerpts = [differing_excerpts(min(pair), max(pair)) for pair in bodies]
        left, right = ([" ".join(part[side] for part in parts) for parts in excerpts] for side in (0, 1))
        return (0.5 + (self.cosines(left, right) - self.model.related_cosine) / _AGREEMENT_RAMP).clip(_BLIND_WEIGHT, 1)

    def _judge(self, first: Sequence[str], second: Sequence[str], cosine: Floats) -> Floats:
        first, second = list(map(min, first, second)), list(map(max, first, second))
        squeezed = {text: squeeze(text) for text in {*first, *second}}
        overlong = self.networks.overlong(squeezed)
        result = np.ones(len(cosine))
        whole: list[int] = []
        excerpts: list[tuple[int, str, str]] = []
        for row, (a, b) in enumerate(zip(first, second, strict=True)):
            if not (a and b):
                result[row] = 0
            elif squeezed[a] == squeezed[b]:
                continue
            elif self._blind(a, b):
                result[row] = _BLIND_WEIGHT * max(cosine[row], 0) ** 2
            elif self.scripts.unreadable(a):
                result[row] = _SAME_SPELLING
            elif (a in overlong or b in overlong) and (parts := differing_excerpts(a, b)) != [(a, b)]:
                excerpts += [(row, min(part), max(part)) for part in parts]
            else:
                whole.append(row)
        result[whole] = self._blend([first[row] for row in whole], [second[row] for row in whole], cosine[whole])
        if excerpts:
            rows, left, right = zip(*excerpts, strict=True)
            np.minimum.at(result, list(rows), self._blend(left, right, self.cosines(left, right)))
        return result

    def _blend(self, first: Sequence[str], second: Sequence[str], cosine: Floats) -> Floats:
        features = pair_features(first, second, cosine)
        trust = self._trust(cosine)

        def logit(reranker: Floats) -> Floats:
            return weigh(self.model.blend, self._with_reranker(features, reranker, trust))

        forward = self._rerank(first, second, trust > 0)
        doubt = ((_DOUBT - np.abs(logit(forward))) / _DOUBT_RAMP).clip(0, 1) * (trust > 0)
        backward = self._rerank(second, first, doubt > 0)
        return sigmoid(logit(forward + doubt * (backward - forward) / 2))

    def _trust(self, cosine: Floats) -> Floats:
        return ((cosine - self.model.rerank_cosine) / _RERANK_RAMP).clip(0, 1)

    def _with_reranker(self, features: Features, logit: Floats, trust: Floats) -> Features:
        return with_reranker(features, trust * logit + (1 - trust) * weigh(self.model.stand_in, features))

    def _rerank(self, first: Sequence[str], second: Sequence[str], needed: Flags) -> Floats:
        logits = np.zeros(len(needed))
        logits[needed] = self.networks.rerank(_pick(first, needed), _pick(second, needed))
        return logits


def _pick(texts: Sequence[str], chosen: Flags) -> list[str]:
    return [texts[row] for row in np.flatnonzero(chosen).tolist()]


def _have_bodies(texts: Sequence[str]) -> Flags:
    return np.fromiter(("\n" in text for text in texts), bool, len(texts))
