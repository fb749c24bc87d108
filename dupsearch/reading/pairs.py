"""Reads pairs of questions to score."""

from dataclasses import dataclass

from dupsearch.reading.formats import FilePath, open_tables
from dupsearch.results import Skipped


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
