"""Commands that fit, train, import and evaluate models."""

import sys
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from dupsearch import learn
from dupsearch.cli.options import Command, Shared, encoding_option, folder_option, shared, threshold_option
from dupsearch.cli.output import open_text_output
from dupsearch.cli.terminal import count, note, print_table, printable, progress_bar, without_skipped
from dupsearch.errors import InputError
from dupsearch.learning.calibration import Calibration
from dupsearch.learning.evaluation import Evaluation, Training
from dupsearch.learning.metrics import MEASURES
from dupsearch.reading.labels import read_labels
from dupsearch.report.evaluation import evaluation_report
from dupsearch.store.database import FILE_NAME


def _label_options(command: Command) -> Command:
    prefix = click.option("--id-prefix", default="", metavar="TEXT", help="The prefix that the ids were indexed with.")
    return click.argument("labels", required=False)(encoding_option(prefix(command)))


@click.command()
@_label_options
@folder_option
@click.option(
    "--precision",
    type=click.FloatRange(0, 1, min_open=True),
    metavar="P",
    help="Set the cut so that this share of the accepted pairs are duplicates.",
)
@shared("index", "db", "model", "device", "format")
def calibrate(options: Shared, folder: Path, **values: Any) -> None:
    """Fit the matcher to your labels, in seconds.

    LABELS is a file of labelled pairs (texts or ids) or of duplicate links. Without it, the archive's marks are used.

    \b
    Examples:
      dupsearch calibrate labels.csv -o models/site
      dupsearch calibrate PostLinks.xml --precision 0.9 -o models/site
    """
    result: Calibration = _run(learn.calibrate, options, output=folder, **values)
    mined = f", and {count(result.mined, 'unlinked neighbour')} from the archive" if result.mined else ""
    heading = f"Fitted to {count(result.duplicates, 'duplicate')} and {count(result.different, 'different pair')}"
    _compare(options, result, f"{heading}{mined}. Cross-validated:")
    _advise(folder, worse=result.worse and not values["precision"])


@click.command()
@_label_options
@folder_option
@click.option("--reranker", type=click.Choice(["bert", "lstm"]), default="bert", show_default=True)
@click.option(
    "--epochs",
    type=click.FloatRange(0, min_open=True),
    default=3,
    show_default=True,
    metavar="N",
    help="The most passes over the labels. It stops sooner once it no longer improves.",
)
@click.option("--seed", type=click.IntRange(0, 2**31), default=0, show_default=True, metavar="N")
@shared("index", "db", "model", "device", "format")
def train(options: Shared, folder: Path, **values: Any) -> None:
    """Fine-tune the encoder and the reranker on your labels.

    LABELS is as for calibrate. After an interruption, the same command carries on.

    \b
    Example:
      dupsearch train labels.csv -o models/site
    """
    result: Training = _run(learn.train, options, output=folder, progress=progress_bar, **values)
    mined = f" {count(result.mined, 'negative')} were mined." if result.mined else ""
    _compare(options, result, f"Trained on {count(result.pairs, 'pair')}.{mined} On {result.after.pairs:,} held back:")
    _advise(folder, result.worse)


@click.command()
@_label_options
@threshold_option
@click.option(
    "--mistakes", type=click.IntRange(0), default=10, show_default=True, metavar="N", help="How many to list."
)
@click.option("--html", type=click.Path(path_type=Path), metavar="FILE", help="Also write a page with the curves.")
@shared("index", "db", "model", "device", "format", "output")
def evaluate(options: Shared, html: Path | None, **values: Any) -> None:
    """Measure a model on labelled pairs.

    LABELS is as for calibrate.

    \b
    Example:
      dupsearch evaluate labels.csv --model models/site --html evaluation.html
    """
    inputs = [*filter(None, [values["labels"]]), str(options.index / FILE_NAME)]
    if options.output and options.output.suffix == ".html":
        raise click.UsageError("For the page with the curves, use --html FILE.")
    with options.out(inputs) as out, open_text_output(html, inputs) if html else nullcontext() as page:
        result: Evaluation = _run(learn.evaluate, options, progress=progress_bar, **values)
        if page:
            page.write(evaluation_report(result))
        scores, mistakes = asdict(result.scores), list(map(asdict, result.mistakes))
        if out.format != "table":
            out.record(scores | {"mistakes": mistakes})
            return
        print_table(out.file, ["pairs", *MEASURES.values()], [[scores[name] for name in ("pairs", *MEASURES)]])
        out.file.write("\n")
        print_table(out.file, ["", "called duplicate", "called different"], result.scores.confusion)
        if mistakes:
            out.file.write("\nWorst mistakes:\n")
            rows = [each | {"is_duplicate": int(each["is_duplicate"])} for each in mistakes]
            out.rows(["probability", "is_duplicate", "question1", "question2"], rows)


@click.group()
def model() -> None:
    """Import a model, or change the archive's.

    \b
    Examples:
      dupsearch model import multilingual -o models/multilingual
      dupsearch model use models/multilingual
    """


@model.command("import")
@click.argument("encoder", required=False)
@click.option("--reranker", metavar="NAME", help="A cross-encoder.  [default: the bundled one, for an English encoder]")
@click.option("--prompt", metavar="TEXT", help="Put before every text.  [default: the model's own; 'query: ' for e5]")
@folder_option
def import_model(folder: Path, **sources: str | None) -> None:
    """Make a model folder from sentence-transformers models.

    ENCODER is a hub name, a folder, or the word multilingual. A name is downloaded.
    """
    learn.import_model(folder, **sources)
    note(f"Wrote {folder}. Its cut is a rough one until you run: dupsearch calibrate LABELS --model {folder} -o DIR")


@model.command()
@click.argument("folder", metavar="DIR")
@shared("index", "db", "device", "scheduler")
def use(options: Shared, folder: str) -> None:
    """Make DIR the archive's model. The bundled one is named default.

    Another encoder embeds the archive again. Marks and cluster ids stay, and an interrupted run carries on.
    """
    archive = options.archive()
    embedded = archive.use_model(folder)
    click.echo(printable(f"The archive uses {archive.matcher.model.name}. Embedded {count(embedded, 'text')} again."))


def _run(step: Callable[..., Any], options: Shared, labels: str | None, **values: Any) -> Any:
    reading = values.pop("encoding"), values.pop("id_prefix")
    archive = options.archive_if_any() if labels else options.archive()
    given = without_skipped(read_labels(labels, *reading)) if labels else options.archive().marks()
    if not (labels or given):
        raise InputError("The archive has no marks. Name a file of labels, or decide some pairs with: dupsearch serve")
    result = step(given, archive=archive, model=options.model, device=options.device, **values)
    for text in result.notes:
        note(text)
    return result


def _advise(folder: Path, worse: bool) -> None:
    if worse:
        note(f"Wrote {folder}, but it is worse than the starting model on those pairs. Keep that, or add labels.")
    else:
        note(f"Wrote {folder}. Use it with: dupsearch model use {folder}")


def _compare(options: Shared, result: Calibration | Training, heading: str) -> None:
    if options.format in (None, "table"):
        click.echo(heading)
        rows = (("before", result.before), ("after", result.after))
        cells = [[label, *(getattr(scores, name) for name in MEASURES)] for label, scores in rows]
        print_table(sys.stdout, ["", *MEASURES.values()], cells)
    else:
        with options.out() as out:
            out.record(asdict(result))
