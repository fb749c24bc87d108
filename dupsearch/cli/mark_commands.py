"""Commands for people's rulings."""

import click

from dupsearch.cli.options import Shared, encoding_option, shared
from dupsearch.cli.terminal import count, printable
from dupsearch.reading.labels import read_marks

_ids = click.argument("ids", nargs=2, metavar="ID ID")


@click.group()
def mark() -> None:
    """Record people's rulings. They overrule the model from the next cluster run on.

    \b
    Examples:
      dupsearch mark duplicate 17 42
      dupsearch mark different 17 58
      dupsearch mark export -o labels.csv
    """


@mark.command()
@_ids
@shared("index", "db", "model")
def duplicate(options: Shared, ids: tuple[str, str]) -> None:
    """Keep two questions in one cluster."""
    options.archive().mark(*ids, duplicate=True)
    click.echo(printable(f"Marked {ids[0]} and {ids[1]} as duplicates."))


@mark.command()
@_ids
@shared("index", "db", "model")
def different(options: Shared, ids: tuple[str, str]) -> None:
    """Keep two questions out of each other's cluster."""
    options.archive().mark(*ids, duplicate=False)
    click.echo(printable(f"Marked {ids[0]} and {ids[1]} as different."))


@mark.command()
@_ids
@shared("index", "db", "model")
def undo(options: Shared, ids: tuple[str, str]) -> None:
    """Take back the mark on two questions."""
    options.archive().unmark(*ids)
    click.echo(printable(f"Took back the mark on {ids[0]} and {ids[1]}."))


@mark.command("list")
@shared("index", "db", "model", "format", "output")
def list_marks(options: Shared) -> None:
    """Write every mark as a labelled pair, in the form of a Quora pairs file."""
    archive = options.archive()
    marks = archive.marks()
    texts = archive.get({question for each in marks for question in (each.first, each.second)})
    columns = ["qid1", "qid2", "question1", "question2", "is_duplicate", "made"]
    rows = ((m.first, m.second, texts.get(m.first), texts.get(m.second), int(m.duplicate), m.made) for m in marks)
    with options.out() as out:
        out.rows(columns, (dict(zip(columns, row, strict=True)) for row in rows))


mark.add_command(list_marks, "export")


@mark.command("import")
@click.argument("file")
@encoding_option
@shared("index", "db", "model")
def import_marks(options: Shared, file: str, encoding: str | None) -> None:
    """Record all the marks in FILE, or none. Its columns are qid1, qid2 and is_duplicate."""
    click.echo(f"Imported {count(options.archive().add_marks(read_marks(file, encoding)), 'new mark')}.")
