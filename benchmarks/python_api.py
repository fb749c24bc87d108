"""Times the Python API in a warm process, for `benchmarks.speed`. Arguments: QUESTIONS INDEX."""

import json
import sys
import time
from pathlib import Path
from statistics import median

from benchmarks.csv_rows import read_rows
from dupsearch import Archive


def main(questions: Path, index: Path) -> None:
    rows, seconds = read_rows(questions), {}
    texts = [row["question"].rpartition(" ")[0] or "?" for row in rows[:300]]  # cut short, so none is in the archive
    with Archive.open(index) as archive:
        each: dict[bool, list[float]] = {False: [], True: []}
        for row, text in enumerate(texts[:200]):
            for screen in (row % 2 == 0, row % 2 == 1):  # the second call finds warmer caches, so they take turns
                start = time.perf_counter()
                archive.check(text, screen=screen)
                each[screen].append(time.perf_counter() - start)
        seconds["query"] = median(each[False])
        seconds["screen"] = median(map(float.__sub__, each[True], each[False]))
        start = time.perf_counter()
        list(archive.query_many(texts))
        seconds["query_many"] = (time.perf_counter() - start) / len(texts)
    with Archive.open(index.with_suffix(".api")) as archive:
        start = time.perf_counter()
        added = archive.add((row["id"], row["question"]) for row in rows[:2000]).added
        seconds["add"] = (time.perf_counter() - start) / added
    print(json.dumps(seconds))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
