"""Commands that compare questions and leave the archive as it is."""

from dataclasses import asdict, replace
from typing import Any

import click

from dupsearch import scoring
from dupsearch.cli.options import Shared, column_options, encoding_option, shared, threshold_option
from dupsearch.cli.terminal import note, note_skipped, progress_bar, without_skipped
from dupsearch.errors import InputError
from dupsearch.normalise import is_blank
from dupsearch.querying import MAX_TOP
from dupsearch.reading.pairs import read_pairs
from dupsearch.reading.questions import read_questions
from dupsearch.results import Match, Question, Skipped

_MATCH_COLUMNS = list(Match.__slots__)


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
@column_options
@shared()
def query(options: Shared, text: str | None, file: str | None, top: int, threshold: float, **columns: Any) -> None:
    """Find the best matches for a question, the likeliest first.

    \b
    Examples:
      dupsearch query "forgot my password"
      dupsearch query --file new.csv --top 3 -o matches.csv
    """
    if (text is None) == (file is None):
        raise InputError(
            'Give either one question in quotes, as in: dupsearch query "forgot my password", or --file FILE.'
        )
    archive = options.archive()
    with options.out([file] if file else []) as out:
        shown = ["probability", "verdict", "id", "question"]
        if file is None:
            matches = archive.query(text or "", top=top, threshold=threshold)
            if any(match.cluster_id for match in matches):
                shown += ["cluster_id", "canonical_id"]
            if matches or out.format != "table":
                out.rows(_MATCH_COLUMNS, map(asdict, matches), shown)
            else:
                note("No similar questions.")
            return
        rows = enumerate(read_questions(file, **columns), 1)
        questions: list[Question] = without_skipped(replace(row, id=row.id or str(place)) for place, row in rows)
        note_skipped(Skipped(q.source, q.row, "its question is empty") for q in questions if is_blank(q.question))
        results = archive.query_many(questions, top=top, threshold=threshold)
        records = (
            {"query_id": question.id, "rank": rank} | {column: getattr(match, column) for column in _MATCH_COLUMNS}
            for question, matches in zip(questions, results, strict=True)
            for rank, match in enumerate(matches, 1)
        )
        out.rows(["query_id", "rank", *_MATCH_COLUMNS], records, ["query_id", "rank", *shown])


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
        if options.model is None and (archive := options.archive_if_any()) is not None:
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
