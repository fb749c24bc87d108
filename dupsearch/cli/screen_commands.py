"""Commands that flag insincere questions, and fit the classifier behind that."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from dupsearch import learn
from dupsearch.cli.asking import asked_questions
from dupsearch.cli.options import Shared, column_options, encoding_option, folder_option, shared
from dupsearch.cli.terminal import note, progress_bar, without_skipped
from dupsearch.learning.screen_fit import NATURAL_RATE
from dupsearch.reading.labels import read_targets
from dupsearch.screening import screener


@click.command()
@click.argument("text", required=False)
@click.option("--file", metavar="FILE", help="Screen every question in FILE.")
@click.option(
    "--threshold",
    type=click.FloatRange(0, 1, min_open=True),
    metavar="P",
    help="The probability from which a question is flagged.  [default: the model's]",
)
@column_options
@shared("index", "db", "model", "device", "format", "output")
def screen(options: Shared, text: str | None, file: str | None, threshold: float | None, **columns: Any) -> None:
    """Flag questions that may be provocations.

    It is advice for a moderator, and changes nothing. It needs no index. Where there is one, its model is used.

    \b
    Examples:
      dupsearch screen "Why are all cyclists such idiots?"
      dupsearch screen --file new.csv -o flags.csv
    """
    with options.out([file] if file else []) as out:
        questions = asked_questions("screen", text, file, columns)
        texts = [question.question for question in questions]
        if (archive := options.archive_for_model()) is not None:
            verdicts = archive.screen(texts, threshold=threshold)
        else:
            verdicts = screener.screen(
                texts, threshold=threshold, model=options.model, device=options.device, progress=progress_bar
            )
        records = (
            {"id": asked.id, "question": asked.question} | asdict(verdict)
            for asked, verdict in zip(questions, verdicts, strict=True)
        )
        shown = ["probability", "verdict", *(["id"] if file else []), "question"]
        out.rows(["id", "probability", "verdict"], records, shown)


@click.command("train-screen")
@click.argument("labels")
@encoding_option
@folder_option
@click.option(
    "--rate",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    default=NATURAL_RATE,
    show_default=True,
    metavar="SHARE",
    help="The share of your site's questions that are insincere.",
)
@shared("index", "db", "model", "device")
def train_screen(options: Shared, labels: str, encoding: str | None, folder: Path, rate: float) -> None:
    """Fit a screen of your own.

    LABELS has the columns question_text and target, which is 1 for insincere. DIR gets the model with the new screen.

    \b
    Example:
      dupsearch train-screen flagged.csv -o models/site
    """
    rows = without_skipped(read_targets(labels, encoding))
    choice: dict[str, Any] = {"archive": options.archive_if_any(), "model": options.model, "device": options.device}
    f1 = learn.train_screen(rows, folder, rate=rate, progress=progress_bar, **choice)
    click.echo(f"Cross-validated F1 at a rate of {rate:g}: {f1:.3f}")
    note(f"Wrote {folder}. Use it with: dupsearch model use {folder}")
