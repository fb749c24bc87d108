import re
import runpy
import shlex
import shutil

from conftest import EXAMPLES

ROOT = EXAMPLES.parent


def test_the_command_reference_is_current(capsys):
    runpy.run_path(str(ROOT / "docs" / "make_cli_reference.py"), run_name="__main__")
    assert capsys.readouterr().out.split() == (ROOT / "docs" / "cli.md").read_text().split()


def test_the_readmes_commands_run(cli):
    shutil.copytree(EXAMPLES, "examples")
    commands = re.findall(r"(?:^|&& )dupsearch ([^&#\n]+)", (ROOT / "README.md").read_text(), re.M)
    assert len(commands) >= 5
    for command in commands:
        cli(*shlex.split(command))


def test_the_python_pages_examples_run():
    shutil.copytree(EXAMPLES, "examples")
    names = {}
    for block in re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text(), re.S):
        exec(block, names)
    assert names["summary"].clusters == 10


def test_links_between_pages_lead_somewhere():
    pages = [
        *ROOT.glob("*.md"),
        *ROOT.glob("docs/*.md"),
        ROOT / "dupsearch/models/README.md",
        ROOT / "indexes/README.md",
        ROOT / "training/README.md",
    ]
    links = [
        page.parent / target for page in pages for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    ]
    assert links
    assert [link for link in links if not link.exists()] == []
