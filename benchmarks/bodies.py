"""Does a report's body help to find its linked duplicate? hit@10 of `query` on the Hadoop reports.

python -m benchmarks.bodies DATA
"""

import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks.csv_rows import read_rows
from benchmarks.tables import data_argument, print_table
from dupsearch import Archive, Question, read_questions


def measure(data: Path, bodies: bool) -> Iterator[list[object]]:
    reports = {
        q.id: q for q in read_questions(data / "hadoop_reports.csv.gz", bodies=bodies) if isinstance(q, Question)
    }
    links = [(link["id1"], link["id2"]) for link in read_rows(data / "hadoop_duplicates.csv")]
    links += [(second, first) for first, second in links]
    with TemporaryDirectory() as folder, Archive.open(folder) as archive:
        start = time.perf_counter()
        archive.add(reports.values())
        seconds = f"{time.perf_counter() - start:.1f} s"
        for whole in (False, True) if bodies else (False,):
            results = archive.query_many(
                (reports[asked] if whole else reports[asked].question for asked, _ in links), top=11
            )
            hits = sum(
                wanted in [match.id for match in matches if match.id != asked][:10]
                for (asked, wanted), matches in zip(links, results, strict=True)
            )
            forms = ["title and body" if used else "title" for used in (bodies, whole)]
            yield [*forms, hits / len(links), f"{hits} of {len(links)}", seconds]


@click.command(help=__doc__)
@data_argument
def main(data: Path) -> None:
    print_table(["Indexed", "Query", "hit@10", "Hits", "Indexing"], [*measure(data, False), *measure(data, True)])


if __name__ == "__main__":
    main()
