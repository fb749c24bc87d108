"""Print docs/cli.md from the commands' own help: python docs/make_cli_reference.py > docs/cli.md"""

from collections.abc import Iterator

import click

from dupsearch.cli.main import main


def sections(command: click.Command, name: str, parent: click.Context | None = None) -> Iterator[str]:
    context = click.Context(command, parent, name, terminal_width=110, **command.context_settings)
    yield f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
    if isinstance(command, click.Group):
        for child_name, child in command.commands.items():
            yield from sections(child, child_name, context)


if __name__ == "__main__":
    print("# Command reference\n\nGenerated from `--help` by `docs/make_cli_reference.py`.\n")
    print("\n".join(sections(main, "dupsearch")), end="")
