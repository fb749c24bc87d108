"""Reads the data sets without dupsearch, whose import would add to a peer's time."""

import csv
import gzip
from pathlib import Path


def read_rows(path: Path) -> list[dict[str, str]]:
    csv.field_size_limit(2**30)
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
