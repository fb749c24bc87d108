"""The nightly job, and commands that look at its result."""

from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path

import click

from dupsearch.cli.options import Shared, shared, threshold_option
from dupsearch.cli.output import Output, Record, open_output, open_text_output
from dupsearch.cli.terminal import count, note
from dupsearch.clustering.rules import NEAR_MISS
from dupsearch.errors import InputError
from dupsearch.results import Change, Cluster, ClusterSummary
from dupsearch.store.database import FILE_NAME

_MAIN_COLUMNS = ["cluster_id", "id", "canonical_id", "probability", "question"]
_COLUMNS = [*_MAIN_COLUMNS, "via_id", "via_probability", "metadata"]


@click.command()
@threshold_option
@click.option("--full", is_flag=True, help="Search and score everything again. Cluster ids and marks stay.")
@click.option("--canonical-min", metavar="COLUMN", help="The canonical question has the least in COLUMN (the oldest).")
@click.option("--canonical-max", metavar="COLUMN", help="The canonical question has the most in COLUMN (most votes).")
@click.option(
    "--changes",
    "changes_path",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Write what differs from the last run.",
)
@shared()
def cluster(options: Shared, changes_path: Path | None, threshold: float, full: bool, **canonical: str | None) -> None:
    """Group the archive's duplicates.

    Only new, edited and removed questions cost work.

    With neither -o nor --format it prints a summary.

    \b
    Examples:
      dupsearch cluster -o clusters.csv
      dupsearch cluster --canonical-max votes --changes tonight.csv
    """
    if changes_path and options.output and changes_path.resolve() == options.output.resolve():
        raise InputError("-o and --changes need two different files.")
    archive = options.archive()
    with options.out() as out:
        with open_output(changes_path, None) if changes_path else nullcontext() as changes_out:
            summary = archive.cluster(threshold=threshold, full=full, **canonical)
            if changes_out:
                _write_changes(changes_out, archive.changes(since=summary.run - 1))
        if options.wants_rows:
            out.rows(_COLUMNS, _member_records(archive.clusters()), _MAIN_COLUMNS)
    click.echo(_describe(summary), err=options.wants_rows)


@click.command()
@click.argument("question_id", required=False, metavar="[ID]")
@click.option(
    "--cluster",
    "cluster_id",
    type=click.IntRange(1, 2**31 - 1),
    metavar="N",
    help="A cluster id. A retired one leads to its successor.",
)
@shared("index", "db", "model", "format", "output")
def explain(options: Shared, question_id: str | None, cluster_id: int | None) -> None:
    """Show a cluster and the pairs that made it.

    Each member was joined to its via_id. An empty via_probability means that a person marked the pair.

    \b
    Examples:
      dupsearch explain 17
      dupsearch explain --cluster 3
    """
    archive = options.archive()
    if question_id is not None and cluster_id is None:
        found, absent = archive.cluster_of(question_id), f"Question {question_id} is in no cluster."
    elif cluster_id is not None and question_id is None:
        found, absent = (
            archive.find_cluster(cluster_id),
            f"There is no cluster {cluster_id}: it was dissolved or never existed.",
        )
    else:
        raise InputError("Give either a question's id or --cluster N.")
    if found is None:
        note(absent)
    elif cluster_id not in (None, found.id):
        note(f"Cluster {cluster_id} is now part of cluster {found.id}.")
    with options.out() as out:
        if found or out.format != "table":
            out.rows(_COLUMNS, _member_records([found] if found else []), _COLUMNS[:-1])


@click.command()
@click.option(
    "--since",
    type=click.IntRange(0, 2**31 - 1),
    metavar="RUN",
    help="Every run after this one.  [default: the last run alone]",
)
@shared("index", "db", "model", "format", "output")
def changes(options: Shared, since: int | None) -> None:
    """List the questions whose cluster has changed.

    \b
    Example:
      dupsearch changes --since 41 -o missed.csv
    """
    with options.out() as out:
        _write_changes(out, options.archive().changes(since))


@click.command()
@click.option(
    "-o", "--output", "page", type=click.Path(path_type=Path), default="report.html", show_default=True, metavar="FILE"
)
@shared("index", "db", "model")
def report(options: Shared, page: Path) -> None:
    """Write an HTML page about the archive and its clusters.

    \b
    Example:
      dupsearch report -o report.html
    """
    with open_text_output(page, [options.index / FILE_NAME]) as file:
        file.write(options.archive().report())
    note(f"Wrote {page}.")


def _member_records(clusters: Iterable[Cluster]) -> Iterator[Record]:
    for found in clusters:
        for member in found.members:
            yield {"cluster_id": found.id, "canonical_id": found.canonical_id} | {
                name: getattr(member, name) for name in member.__slots__
            }


def _write_changes(out: Output, moves: Iterable[Change]) -> None:
    out.rows(Change.__slots__, ({name: getattr(move, name) for name in Change.__slots__} for move in moves))


def _describe(summary: ClusterSummary) -> str:
    largest = f" The largest has {summary.largest:,}." if summary.clusters else ""
    changed = ", ".join(f"{number:,} {kind}" for kind, number in summary.changes.items()) or "none"
    lines = [
        f"Run {summary.run}: {summary.clustered:,} of {count(summary.questions, 'question')} "
        f"are in {count(summary.clusters, 'cluster')}.{largest}",
        f"Changed clusters: {changed}. Scored {count(summary.scored, 'new pair')}.",
    ]
    if summary.near_misses:
        low = NEAR_MISS * summary.threshold
        lines.append(
            f"Near misses: {count(summary.near_misses, 'unclustered question')} had a match "
            f"between {low:.2g} and {summary.threshold:g}. "
            f"For a looser idea of a duplicate, try --threshold {2 * low:.2g}, or dupsearch calibrate."
        )
    return "\n".join(lines)
