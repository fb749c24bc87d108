"""The matcher with a memory: a pair is scored once, and saved at once, so an interrupted run resumes."""

import numpy as np

from dupsearch.arrays import Floats, Ints, cosines
from dupsearch.batching import batched, overlapped
from dupsearch.matching.matcher import Matcher
from dupsearch.progress import Advance
from dupsearch.store.database import Database
from dupsearch.store.pairs import pair_codes, put_scores, read_scores
from dupsearch.store.texts import Texts


class Scorer:
    def __init__(self, database: Database, matcher: Matcher, texts: Texts) -> None:
        self._database, self._matcher, self._texts = database, matcher, texts
        with database.read() as sql:
            self._known = read_scores(sql)
        self.computed = 0

    def count_missing(self, first: Ints, second: Ints) -> int:
        return int(np.isnan(self._look_up(first, second)[1]).sum())

    def __call__(self, first: Ints, second: Ints, advance: Advance) -> Floats:
        """The probability of each pair of text rows. `advance` counts the pairs that need the matcher."""
        texts = self._texts
        codes, result = self._look_up(first, second)
        unknown = np.flatnonzero(np.isnan(result))
        missing = unknown[np.argsort(codes[unknown])].tolist()  # so that each commit touches few pages of the table
        if not missing:
            return result

        def match(part: list[int]) -> Floats:
            left, right = ([texts.texts[row] for row in side[part].tolist()] for side in (first, second))
            return self._matcher.probabilities(
                left, right, cosines(texts.vectors, texts.vectors, first[part], second[part])
            )

        for part, probabilities in overlapped(match, batched(missing, self._matcher.chunk)):
            result[part] = probabilities
            found = dict(zip(codes[part].tolist(), result[part].tolist(), strict=True))
            with self._database.write() as sql:
                put_scores(sql, sorted(found.items()))
            self._known |= found
            self.computed += len(found)
            advance(len(part))
        return result

    def _look_up(self, first: Ints, second: Ints) -> tuple[Ints, Floats]:
        codes = pair_codes(self._texts.ids[first], self._texts.ids[second])
        return codes, np.where(first == second, 1.0, [self._known.get(code, np.nan) for code in codes.tolist()])
