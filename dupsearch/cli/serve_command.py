"""The command that runs the server."""

import click

from dupsearch.cli.options import Shared, shared
from dupsearch.cli.terminal import count, note
from dupsearch.extras import require_extra


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="Any but a loopback address needs a token.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, metavar="N")
@click.option("--token", envvar="DUPSEARCH_TOKEN", help="What callers must send.  [default: $DUPSEARCH_TOKEN]")
@shared("index", "db", "model", "device")
def serve(options: Shared, host: str, port: int, token: str | None) -> None:
    """Run the HTTP API and the review page.

    \b
    Example:
      dupsearch serve --port 8000
    """
    require_extra("serve")
    from dupsearch.web import server

    server.check_exposure(host, token)
    archive = options.archive(create=True, quiet=True)
    size = count(len(archive), "question")
    server.serve(archive, host, port, token, lambda address: note(f"Serving {size} at {address} (Ctrl-C stops it)"))
