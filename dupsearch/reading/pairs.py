"""Reads files that have two questions a row: pairs to score, and marks."""

from collections.abc import Iterator
from dataclasses import dataclass

from dupsearch.errors import InputError
from dupsearch.reading.formats import FilePath, open_tables
from dupsearch.results import Mark, Skipped

_VERDICTS = {"1": True, "true": True, "duplicate": True, "0": False, "false": False, "different": False}


@dataclass(frozen=True, slots=True)
class Pair:
    id: str
    first: str
    second: str


def read_pairs(path: FilePath, encoding: str | None = None) -> tuple[str, list[Pair | Skipped]]:
    """The id column's name and the pairs. A pair's id is its `test_id` or `id`, or else its place, counted from 1."""
    id_column, pairs = "id", list[Pair | Skipped]()
    seen: set[Pair] = set()
    with open_tables(path, ["question1"], encoding) as tables:
        for table in tables:
            first, second = table.require(["question1"]), table.require(["question2"])
            ids, kaggle = table.find(["test_id", "id"]), table.find(["test_id"])
            id_column = "test_id" if kaggle else "id"
            for row in table.rows:
                pair = Pair(row.text(ids).strip() if ids else str(len(pairs) + 1), row.text(first), row.text(second))
                fault = row.fault_without(first, second)
                if kaggle:  # one download of Kaggle's test.csv repeats a third of its rows
                    fault = fault or ("it repeats an earlier row" if pair in seen else "")
                    seen.add(pair)
                pairs.append(Skipped(table.name, row.number, fault) if fault else pair)
    return id_column, pairs


def read_marks(path: FilePath, encoding: str | None = None) -> Iterator[Mark]:
    with open_tables(path, ["qid1", "id1"], encoding) as tables:
        for table in tables:
            first, second = table.require(["qid1", "id1"]), table.require(["qid2", "id2"])
            verdicts, made = table.require(["is_duplicate"]), table.find(["made"])
            for row in table.rows:
                verdict = _VERDICTS.get(row.text(verdicts).strip().lower())
                if row.fault or verdict is None:
                    raise InputError(f"{table.name} row {row.number}: {row.fault or 'is_duplicate must be 1 or 0'}.")
                yield Mark(row.text(first).strip(), row.text(second).strip(), verdict, row.text(made))
