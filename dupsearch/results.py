"""What goes into an `Archive` and what comes out."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

Metadata = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Question:
    question: str
    id: str | None = None
    """Without one, the question gets a lasting id made from its text."""
    metadata: Metadata = field(default_factory=dict)
    body: str = ""
    """Its opening helps to find candidates. The question itself decides."""
    source: str = "input"
    row: int = 0
    """`source` and `row` say in messages where it came from."""


@dataclass(frozen=True, slots=True)
class Skipped:
    source: str
    row: int
    reason: str
    id: str | None = None


@dataclass(frozen=True)
class IndexSummary:
    added: int
    updated: int
    unchanged: int
    removed: int
    skipped: tuple[Skipped, ...]
    notes: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Match:
    id: str
    question: str
    probability: float
    verdict: Literal["duplicate", "related"]
    cluster_id: int | None
    canonical_id: str | None
    canonical_question: str | None
    metadata: Metadata


@dataclass(frozen=True, slots=True)
class Screening:
    probability: float
    verdict: Literal["sincere", "insincere"]


@dataclass(frozen=True, slots=True)
class Check:
    matches: list[Match]
    screening: Screening | None


@dataclass(frozen=True, slots=True)
class Member:
    id: str
    question: str
    probability: float | None
    """Against the canonical question. None from when that is removed or edited until the next run."""
    via_id: str | None
    """The member that it was joined to. Following these leads to the canonical question, which has none."""
    via_probability: float | None
    """The matcher's probability for that link, or None where a person's mark made it."""
    metadata: Metadata


@dataclass(frozen=True, slots=True)
class Cluster:
    id: int
    canonical_id: str
    members: tuple[Member, ...]
    """The canonical question first, then the others from likeliest to least likely."""


@dataclass(frozen=True, slots=True)
class ClusterOutline:
    id: int
    size: int
    weakest: float
    """The lowest probability of a member against the canonical question."""
    canonical_id: str
    canonical_question: str


@dataclass(frozen=True, slots=True)
class DoubtfulPair:
    first: str
    second: str
    question1: str
    question2: str
    probability: float


@dataclass(frozen=True, slots=True)
class Change:
    """One question's new place. Without a `cluster_id` it has left its cluster."""

    run: int
    change: str
    """What happened to the cluster: new, grown, merged, split, shrunk, dissolved or canonical."""
    cluster_id: int | None
    id: str
    canonical_id: str | None
    previous_cluster_id: int | None


@dataclass(frozen=True)
class ClusterSummary:
    run: int
    finished: str
    threshold: float
    questions: int
    clusters: int
    clustered: int
    largest: int
    near_misses: int
    """Unclustered questions whose best match had at least a fifth of the threshold."""
    scored: int
    """Pairs that this run gave to the matcher."""
    changes: Mapping[str, int]
    """How many clusters had each kind of change."""

    @property
    def duplicates(self) -> int:
        """Questions that repeat a canonical question."""
        return self.clustered - self.clusters


@dataclass(frozen=True, slots=True)
class Mark:
    first: str
    second: str
    duplicate: bool
    made: str = ""


@dataclass(frozen=True)
class Info:
    index: str
    database: str
    format: str
    questions: int
    distinct_texts: int
    clusters: int
    marks: int
    last_run: str | None
    size_bytes: int
    model: str
    device: str
    search: str
    notes: tuple[str, ...]
    """Problems, each with its remedy. Empty when all is well."""
