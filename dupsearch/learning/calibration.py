"""`calibrate`: the same networks, with a blend that follows the user's labels."""

from dataclasses import dataclass
from itertools import cycle, repeat
from pathlib import Path

from dupsearch.errors import InputError
from dupsearch.learning.blend import fit_blend
from dupsearch.learning.folders import copy_model, new_folder, save_model
from dupsearch.learning.labels import Labelled
from dupsearch.learning.metrics import Scores
from dupsearch.learning.negatives import Nearest, has_hard_negatives, mine_neighbours
from dupsearch.learning.sample import written_pairs
from dupsearch.matching.matcher import Matcher

MAX_PAIRS = 3000
"""Seven weights gain nothing from more."""
_ANCHORS = 250
_FEWEST = 5


@dataclass(frozen=True)
class Calibration:
    duplicates: int
    different: int
    mined: int
    """Negatives taken from the archive's neighbours. The scores count them."""
    before: Scores
    after: Scores
    """By cross-validation."""
    notes: tuple[str, ...]

    @property
    def worse(self) -> bool:
        return self.after.accuracy < self.before.accuracy and (self.after.f1 or 0) < (self.before.f1 or 0)


def calibrate_pairs(
    matcher: Matcher, pairs: Labelled, nearest: Nearest | None, precision: float | None, output: Path
) -> Calibration:
    with new_folder(output) as draft:
        used, presumed, notes = pairs.sample(MAX_PAIRS, seed=0), Labelled.of([]), []
        duplicates, different = int(used.labels.sum()), int((~used.labels).sum())
        require_enough(duplicates, _FEWEST, "duplicate")
        if len(used) < len(pairs):
            notes.append(f"Used a sample of {len(used):,} of the {len(pairs):,} pairs.")
        if not has_hard_negatives(used.labels, matcher.cosines(used.first, used.second)):
            if nearest:
                anchors = pairs.take(pairs.labels).sample(_ANCHORS, seed=0).first
                mined = mine_neighbours(matcher, pairs, anchors, nearest)
                unrelated = Labelled.of(zip(anchors, cycle(written_pairs().second), repeat(False)))
                used, presumed = used + mined.take(~mined.labels), mined.take(mined.labels) + unrelated
                notes.append("The neighbours are ones that the starting model rejects, which flatters its precision.")
            else:
                notes.append(
                    "These negatives are far easier than an archive's near neighbours. "
                    "Before you query or cluster with this model, index the archive and calibrate again."
                )
        advice = "" if nearest else " With an index, they are taken from the archive."
        require_enough(len(used) - duplicates, _FEWEST, "different", advice)
        fit = fit_blend(matcher, used + presumed, precision, len(presumed))
        copy_model(fit.model, draft)
        save_model(fit.model, draft, f"It is {matcher.model.name}, calibrated on {len(used):,} pairs.")
    return Calibration(duplicates, different, len(used) - duplicates - different, fit.before, fit.after, tuple(notes))


def require_enough(found: int, fewest: int, kind: str, advice: str = "") -> None:
    if found < fewest:
        raise InputError(f"This needs at least {fewest} pairs labelled {kind}, and found {found}.{advice}")
