"""Commands that fill an archive and look after it."""

from dataclasses import asdict
from itertools import chain, islice
from pathlib import Path
from typing import Any

import click

from dupsearch.archive import Archive
from dupsearch.cli.options import Shared, column_options, shared
from dupsearch.cli.terminal import count, note, note_skipped, printable, progress_bar
from dupsearch.errors import InputError
from dupsearch.reading.questions import read_questions
from dupsearch.store.database import FILE_NAME


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@column_options
@click.option("--id-prefix", default="", metavar="TEXT", help="Put this before every id, to keep two exports apart.")
@click.option("--sync", is_flag=True, help="Also remove the questions that the files do not hold.")
@click.option(
    "--force", is_flag=True, help="Allow removing most of the archive, or giving its ids to unrelated questions."
)
@shared()
def index(options: Shared, files: tuple[str, ...], id_prefix: str, sync: bool, force: bool, **columns: Any) -> None:
    """Add questions to the archive, or update them by id.

    FILE is CSV, TSV, JSON, JSON Lines, Parquet, xlsx, Posts.xml or plain text, gzipped or not.
    Use - for standard input.

    \b
    Examples:
      dupsearch index questions.csv
      dupsearch index tickets.xlsx --text-column Problem --id-prefix desk-
      gh issue list --state all --limit 5000 --json number,title,url | dupsearch index - --sync
    """
    with options.out(files) as out:
        questions = read_questions(*files, **columns)
        first = list(islice(questions, 1))  # a wrong file or column fails here, before an index folder is made
        archive = options.archive(create=True)
        if options.model:
            embedded = archive.use_model(options.model)
            note(f"The archive uses the model in {options.model}. Embedded {count(embedded, 'text')} again.")
        try:
            summary = archive.add(chain(first, questions), id_prefix=id_prefix, sync=sync, force=force)
        except InputError as error:
            raise InputError(f"{error} Nothing was indexed.") from error
        note_skipped(summary.skipped)
        if options.wants_rows:
            out.record(asdict(summary) | {"questions": len(archive)})
        else:
            removed = f", {summary.removed:,} removed" if sync else ""
            click.echo(
                f"{summary.added:,} added, {summary.updated:,} updated, {summary.unchanged:,} unchanged, "
                f"{len(summary.skipped):,} skipped{removed}. The archive has {count(len(archive), 'question')}."
            )
    for text in summary.notes:
        note(text)


@click.command()
@click.argument("ids", nargs=-1, required=True, metavar="ID...")
@shared("index", "db", "model", "device", "format")
def remove(options: Shared, ids: tuple[str, ...]) -> None:
    """Forget questions, their text included.

    \b
    Example:
      dupsearch remove 17 42
    """
    archive = options.archive()
    known = archive.get(ids)
    if unknown := [question_id for question_id in ids if question_id not in known]:
        note(f"The archive has no question with the id {', '.join(unknown)}.")
    removed = archive.remove(ids)
    if options.wants_rows:
        with options.out() as out:
            out.record({"removed": removed, "unknown": unknown})
    else:
        click.echo(f"Removed {count(removed, 'question')}.")


@click.command()
@shared("index", "db", "model", "device", "format", "output")
def info(options: Shared) -> None:
    """Show the archive's size, model, device and health.

    \b
    Example:
      dupsearch info --format json
    """
    facts = asdict(options.archive().info())
    with options.out() as out:
        if out.format != "table":
            out.record(facts)
            return
        notes = facts.pop("notes")
        facts |= {"size": f"{facts.pop('size_bytes') / 1e6:,.1f} MB", "last_run": facts["last_run"] or "never"}
        for name, value in [*facts.items(), *(("health", text) for text in notes or ["good"])]:
            out.file.write(
                f"{name.replace('_', ' '):<16}{f'{value:,}' if isinstance(value, int) else printable(value)}\n"
            )


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
@shared("index", "db", "model")
def backup(options: Shared, folder: Path) -> None:
    """Copy a live archive into a new index folder.

    \b
    Example:
      dupsearch backup backups/monday
    """
    options.archive().backup(folder)
    click.echo(printable(f"Backed up to {folder}."))


@click.command()
@click.option("--db", "url", metavar="URL", envvar="DUPSEARCH_DB", required=True, help="An empty PostgreSQL database.")
@shared("index")
def migrate(options: Shared, url: str) -> None:
    """Move a SQLite archive to PostgreSQL.

    Marks and cluster ids move with it, and the index folder then remembers the database.

    \b
    Example:
      dupsearch migrate --db postgresql://dupsearch@db.internal/questions
    """
    with Archive.open(options.index, db="", create=False, progress=progress_bar) as archive:
        archive.migrate(url)
        facts = archive.info()
    click.echo(printable(f"Moved {count(facts.questions, 'question')} to {facts.database}."))
    note(f"{options.index / FILE_NAME} is no longer used. Delete it when you have checked the move.")
