"""The `dupsearch` command, and how it ends."""

import gc
import os
import sys
from typing import Any

import click

from dupsearch import __version__
from dupsearch.cli.archive_commands import backup, index, info, migrate, remove
from dupsearch.cli.cluster_commands import changes, cluster, explain, report
from dupsearch.cli.interruption import quiet_interruption
from dupsearch.cli.learn_commands import calibrate, evaluate, model, train
from dupsearch.cli.mark_commands import mark
from dupsearch.cli.match_commands import query, score
from dupsearch.cli.screen_commands import screen, train_screen
from dupsearch.cli.serve_command import serve
from dupsearch.cli.terminal import note
from dupsearch.errors import DupsearchError, StorageError


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        """An expected failure is one line and an exit code."""
        try:
            return super().invoke(ctx)
        except DupsearchError as error:
            note(f"Error: {error}")
            ctx.exit(error.exit_code)
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python's last flush fails again
            if isinstance(error, BrokenPipeError):
                ctx.exit(0)
            note(f"Error: {error}")
            ctx.exit(StorageError.exit_code)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=_Commands,
    commands=[
        index,
        query,
        score,
        screen,
        cluster,
        explain,
        changes,
        mark,
        report,
        serve,
        calibrate,
        train,
        train_screen,
        evaluate,
        model,
        remove,
        backup,
        migrate,
        info,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(__version__)
def main() -> None:
    """Find duplicate questions.

    \b
    Start with:
      dupsearch index questions.csv
      dupsearch query "forgot my password"
      dupsearch cluster -o clusters.csv
    """
    # The collector would walk every module at exit, and a large archive's rows again and again as they load.
    gc.freeze()
    gc.set_threshold(200_000)


def run() -> None:
    """The process's entry point."""
    with quiet_interruption():
        main(prog_name="dupsearch")
