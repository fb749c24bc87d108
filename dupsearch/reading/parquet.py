"""Parquet files, read in small batches."""

from collections.abc import Iterator
from typing import IO

import pyarrow
from pyarrow.parquet import ParquetFile

from dupsearch.errors import InputError
from dupsearch.reading.streams import check_expansion
from dupsearch.reading.table import Row, Table


def read_parquet(name: str, file: IO[bytes]) -> Table:
    def unreadable(error: Exception) -> InputError:
        return InputError(f"{name} is not a readable Parquet file: {error}")

    def rows() -> Iterator[Row]:
        records = (
            record for batch in parquet.iter_batches(256) for record in batch.cast(schema, safe=False).to_pylist()
        )
        try:
            yield from (Row(number, record) for number, record in enumerate(records, 1))
        except (pyarrow.ArrowException, ValueError, OverflowError) as error:
            raise unreadable(error) from None

    size = file.seek(0, 2)
    try:
        parquet = ParquetFile(file, buffer_size=1 << 20)
    except pyarrow.ArrowException as error:
        raise unreadable(error) from None
    check_expansion(
        name, size, sum(parquet.metadata.row_group(group).total_byte_size for group in range(parquet.num_row_groups))
    )
    schema = pyarrow.schema(map(_in_microseconds, parquet.schema_arrow))
    return Table(name, schema.names, rows())


def _in_microseconds(field: pyarrow.Field) -> pyarrow.Field:
    """Python's datetime cannot hold the nanoseconds that pandas writes."""
    return field.with_type(pyarrow.timestamp("us", field.type.tz)) if pyarrow.types.is_timestamp(field.type) else field
