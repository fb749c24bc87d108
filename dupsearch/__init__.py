"""dupsearch finds duplicate questions. Start with `Archive.open`."""

from dupsearch.archive import Archive
from dupsearch.errors import ArchiveError, BusyError, DupsearchError, InputError, ModelError, StorageError
from dupsearch.learn import calibrate, evaluate, import_model, train, train_screen
from dupsearch.reading.labels import read_labels
from dupsearch.reading.questions import read_questions
from dupsearch.report.evaluation import evaluation_report
from dupsearch.results import (
    Change,
    Check,
    Cluster,
    ClusterOutline,
    ClusterSummary,
    DoubtfulPair,
    IndexSummary,
    Info,
    Mark,
    Match,
    Member,
    Question,
    Screening,
    Skipped,
)
from dupsearch.scoring import score
from dupsearch.screening.screener import screen

__version__ = "0.1.0"
__all__ = [
    "Archive",
    "ArchiveError",
    "BusyError",
    "Change",
    "Check",
    "Cluster",
    "ClusterOutline",
    "ClusterSummary",
    "DoubtfulPair",
    "DupsearchError",
    "IndexSummary",
    "Info",
    "InputError",
    "Mark",
    "Match",
    "Member",
    "ModelError",
    "Question",
    "Screening",
    "Skipped",
    "StorageError",
    "calibrate",
    "evaluate",
    "evaluation_report",
    "import_model",
    "read_labels",
    "read_questions",
    "score",
    "screen",
    "train",
    "train_screen",
]
