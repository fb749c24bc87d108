"""An archive's size and state, and the problems worth telling a user about, each with its remedy."""

from sqlalchemy import Connection

from dupsearch.hardware import cuda_obstacle, has_gpu
from dupsearch.matching.matcher import Matcher
from dupsearch.results import Info
from dupsearch.search.index_file import IndexFile
from dupsearch.search.library import gpu_obstacle, package_conflict
from dupsearch.store import schema
from dupsearch.store.clusters import last_run
from dupsearch.store.database import Database
from dupsearch.store.questions import count_rows
from dupsearch.store.settings import read_setting
from dupsearch.store.texts import sample_texts, text_counts


def describe_archive(sql: Connection, database: Database, file: IndexFile, matcher: Matcher) -> Info:
    distinct, last = text_counts(sql).live, last_run(sql)
    notes = [*device_notes(matcher), *script_notes(sql, matcher), *_change_notes(sql)]
    if distinct > file.exact_limit and file.open(file.record(sql)) is None:
        notes.append(f"{file.path} is missing or damaged. The next index, query or cluster rebuilds it.")
    return Info(
        index=str(database.folder),
        database=database.name if sql.dialect.name == "postgresql" else "SQLite",
        format=schema.FORMAT,
        questions=count_rows(sql, schema.questions),
        distinct_texts=distinct,
        clusters=last.clusters if last else 0,
        marks=count_rows(sql, schema.marks),
        last_run=last.finished if last else None,
        size_bytes=database.size(sql) + (file.path.stat().st_size if file.path.exists() else 0),
        model=matcher.model.name,
        device=matcher.device,
        search="approximate" if distinct > file.exact_limit else "exact",
        notes=tuple(notes),
    )


def script_notes(sql: Connection, matcher: Matcher) -> list[str]:
    sample = sample_texts(sql, 200)
    if 2 * sum(map(matcher.scripts.mostly_foreign, sample)) <= len(sample):
        return []
    return [
        f"Most of this archive is in a script that the model {matcher.model.name} cannot read, so only "
        "questions with the same spelling match. Run: dupsearch model import multilingual -o DIR, "
        "then: dupsearch model use DIR"
    ]


def _change_notes(sql: Connection) -> list[str]:
    wanted = read_setting(sql, "next_model")
    if not wanted:
        return []
    return [f"A change of model is unfinished. Carry on with: dupsearch model use {wanted['path'] or 'default'}"]


def device_notes(matcher: Matcher) -> list[str]:
    notes = [package_conflict()]
    if has_gpu() and (obstacle := cuda_obstacle()):
        notes.append(f"The models run on the CPU because {obstacle}.")
    elif matcher.device == "cuda":
        notes.append(gpu_obstacle())
    return [note for note in notes if note]
