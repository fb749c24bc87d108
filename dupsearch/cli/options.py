"""Options that several commands share."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, fields
from functools import wraps
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from dupsearch.archive import DEFAULT_INDEX, Archive
from dupsearch.cli.output import FORMATS, Output, open_output
from dupsearch.cli.terminal import progress_bar
from dupsearch.progress import silent
from dupsearch.store.database import FILE_NAME
from dupsearch.store.opening import has_archive

Command = Callable[..., Any]

_PATH = click.Path(path_type=Path)
_SHARED = {
    "index": click.option(
        "--index",
        type=_PATH,
        metavar="DIR",
        default=DEFAULT_INDEX,
        envvar="DUPSEARCH_INDEX",
        help=f"The index folder.  [default: $DUPSEARCH_INDEX or {DEFAULT_INDEX}]",
    ),
    "db": click.option(
        "--db",
        metavar="URL",
        envvar="DUPSEARCH_DB",
        help="A PostgreSQL database.  [default: $DUPSEARCH_DB, or the index's]",
    ),
    "model": click.option(
        "--model", type=_PATH, metavar="DIR", help="A model folder.  [default: the index's, or the bundled one]"
    ),
    "device": click.option(
        "--device",
        type=click.Choice(["auto", "cpu", "cuda"]),
        default="auto",
        show_default=True,
        help="Where the models run.",
    ),
    "scheduler": click.option(
        "--scheduler", metavar="ADDRESS", help="Run the heavy steps on this Dask cluster, or on local:N workers."
    ),
    "format": click.option("--format", type=click.Choice(sorted(FORMATS.values())), help="How to write the result."),
    "output": click.option(
        "-o", "--output", type=_PATH, metavar="FILE", help="Write to FILE, in the format of its extension."
    ),
}

threshold_option = click.option(
    "--threshold",
    type=click.FloatRange(0, 1, min_open=True),
    default=0.5,
    show_default=True,
    metavar="P",
    help="The probability from which a pair is a duplicate.",
)
folder_option = click.option(
    "-o", "--output", "folder", type=_PATH, required=True, metavar="DIR", help="The new folder."
)
encoding_option = click.option(
    "--encoding", metavar="NAME", help="The file's encoding, such as cp1250.  [default: detected]"
)


@dataclass(frozen=True)
class Shared:
    index: Path = Path(DEFAULT_INDEX)
    db: str | None = None
    model: Path | None = None
    device: str = "auto"
    scheduler: str | None = None
    format: str | None = None
    output: Path | None = None

    @property
    def wants_rows(self) -> bool:
        return bool(self.format or self.output)

    def archive_if_any(self) -> Archive | None:
        """For commands that need no index. One that is named on the command line has to exist."""
        named = click.get_current_context().get_parameter_source("index") == ParameterSource.COMMANDLINE
        return self.archive() if named or self.db or has_archive(self.index) else None

    def archive_for_model(self) -> Archive | None:
        """The archive whose model a command should use, unless --model names one."""
        return None if self.model else self.archive_if_any()

    def archive(self, create: bool = False, quiet: bool = False) -> Archive:
        progress = silent if quiet else progress_bar
        archive = Archive.open(
            self.index,
            db=self.db,
            model=self.model,
            device=self.device,
            scheduler=self.scheduler,
            create=create,
            progress=progress,
        )
        return click.get_current_context().with_resource(archive)

    def out(self, inputs: Iterable[str] = ()) -> AbstractContextManager[Output]:
        return open_output(self.output, self.format, [*inputs, self.index / FILE_NAME])


def shared(*names: str) -> Callable[[Command], Command]:
    """Add the named shared options, or all of them. The command gets them as its first argument."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_shared(**values: Any) -> Any:
            given = {field.name: values.pop(field.name) for field in fields(Shared) if field.name in values}
            return command(Shared(**given), **values)

        for name, option in reversed(_SHARED.items()):
            if not names or name in names:
                option(with_shared)
        return with_shared

    return decorate


def column_options(command: Command) -> Command:
    command = encoding_option(command)
    command = click.option(
        "--no-body", "bodies", flag_value=False, default=True, help="Ignore a body or description column."
    )(command)
    for kind in ("text", "id"):
        command = click.option(
            f"--{kind}-column", metavar="NAME", help=f"The {kind} column.  [default: found by name]"
        )(command)
    return command
