"""Commands that compare questions and leave the archive as it is."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import click

from dupsearch import scoring
from dupsearch.cli.asking import asked_questions
from dupsearch.cli.options import Shared, column_options, encoding_option, shared, threshold_option
from dupsearch.cli.output import Output, Record
from dupsearch.cli.terminal import note, progress_bar, without_skipped
from dupsearch.querying import MAX_TOP
from dupsearch.reading.pairs import read_pairs
from dupsearch.results import Check, Match, Question

_MATCH_COLUMNS = list(Match.__slots__)
_SHOWN = ["probability", "verdict", "id", "question"]


@click.command()
@click.argument("text", required=False)
@click.option("--file", metavar="FILE", help="Check every question in FILE.")
@click.option(
    "--top",
    type=click.IntRange(1, MAX_TOP),
    default=5,
    show_default=True,
    metavar="N",
    help="Matches for each question.",
)
@threshold_option
@click.option("--screen", is_flag=True, help="Also say whether the question may be a provocation.")
@column_options
@shared()
def query(
    options: Shared, text: str | None, file: str | None, top: int, threshold: float, screen: bool, **columns: Any
) -> None:
    """Find the best matches for a question, the likeliest first.

    \b
    Examples:
      dupsearch query "forgot my password"
      dupsearch query --file new.csv --top 3 -o matches.csv
    """
    with options.out([file] if file else []) as out:
        questions = asked_questions("query", text, file, columns)
        results = options.archive().check_many(questions, top=top, threshold=threshold, screen=screen)
        if file is None:
            _write_one(out, *results)
            return
        extra = ["screen_probability", "screen_verdict"] * screen
        records = (record for each, result in zip(questions, results, strict=True) for record in _records(each, result))
        out.rows(["query_id", "rank", *_MATCH_COLUMNS, *extra], records, ["query_id", "rank", *_SHOWN, *extra])


def _write_one(out: Output, result: Check) -> None:
    if result.screening and out.format in ("json", "jsonl"):
        out.record(asdict(result))
    elif result.screening and out.format != "table":
        out.rows([*_MATCH_COLUMNS, "screen_probability", "screen_verdict"], _records(Question(""), result))
    elif result.matches or out.format != "table":
        clustered = ["cluster_id", "canonical_id"] * any(match.cluster_id for match in result.matches)
        out.rows(_MATCH_COLUMNS, map(asdict, result.matches), _SHOWN + clustered)
    else:
        note("No similar questions.")
    if result.screening and out.format == "table":
        out.file.write(f"Screen: {result.screening.verdict}, at a probability of {result.screening.probability:.3f}.\n")


def _records(question: Question, result: Check) -> Iterator[Record]:
    """A screened question without matches still gets a row."""
    own: dict[str, Any] = {"query_id": question.id}
    if result.screening:
        own |= {"screen_probability": result.screening.probability, "screen_verdict": result.screening.verdict}
        if not result.matches:
            yield own | dict.fromkeys(["rank", *_MATCH_COLUMNS])
    for rank, match in enumerate(result.matches, 1):
        yield own | {"rank": rank} | {column: getattr(match, column) for column in _MATCH_COLUMNS}


@click.command()
@click.argument("pairs")
@encoding_option
@shared()
def score(options: Shared, pairs: str, encoding: str | None) -> None:
    """Give each question1,question2 row of PAIRS its probability.

    It needs no index. Where there is one, its model is used.

    \b
    Example:
      dupsearch score test.csv -o submission.csv
    """
    with options.out([pairs]) as out:
        id_column, items = read_pairs(pairs, encoding)
        rows = without_skipped(items)
        texts = [(row.first, row.second) for row in rows]
        if (archive := options.archive_for_model()) is not None:
            probabilities = archive.score(texts)
        else:
            probabilities = scoring.score(
                texts, model=options.model, device=options.device, scheduler=options.scheduler, progress=progress_bar
            )
        records = (
            {id_column: row.id, "is_duplicate": probability, "question1": row.first, "question2": row.second}
            for row, probability in zip(rows, probabilities, strict=True)
        )
        out.rows([id_column, "is_duplicate"], records, [id_column, "is_duplicate", "question1", "question2"])
