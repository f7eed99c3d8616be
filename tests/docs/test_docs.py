import re
import shlex
import sqlite3
from contextlib import chdir, closing
from pathlib import Path

import pytest

from newsvec.cli import main
from scripts import command_reference
from tests.support.news import everything, generated_slots, publish

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_command_reference_is_current():
    assert (ROOT / "docs/commands.md").read_text() == command_reference.page(), "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_every_test_that_the_docs_name_exists():
    tests = "".join(file.read_text() for file in ROOT.glob("tests/**/test_*.py"))
    named = {name for page in PAGES for name in re.findall(r"`(test_\w+)…?`", page.read_text())}
    assert len(named) > 20
    assert not {name for name in named if f"def {name}" not in tests}


def test_every_command_line_in_the_docs_has_real_options():
    lines = [line for page in PAGES for block in blocks(page, "sh") for line in block.splitlines()]
    commands = [shlex.split(line, comments=True) for line in lines if line.startswith("newsvec ")]
    assert len(commands) > 10
    for _, name, *words in commands:
        known = {flag for parameter in main.commands[name].params for flag in parameter.opts}
        assert {word for word in words if word.startswith("--")} <= known


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_python_snippets_run(page, tmp_path, capsys):
    publish(tmp_path / "newsvec-data", generated_slots(3))
    with chdir(tmp_path):
        for snippet in blocks(ROOT / page, "python"):
            exec(snippet, {})
    printed = capsys.readouterr().out
    assert ".example/" in printed
    assert page != "README.md" or printed.startswith("[0 1 0]\n")


def test_a_backup_made_as_the_docs_say_goes_on_like_the_original(tmp_path):
    slots, data = generated_slots(4), tmp_path / "newsvec-data"
    publish(data, slots[:2])
    (tmp_path / "backup").mkdir()
    [statement] = re.findall(r'newsvec.db "(VACUUM .*)"', (ROOT / "docs/history.md").read_text())
    with chdir(tmp_path), closing(sqlite3.connect(data / "newsvec.db")) as database:
        database.execute(statement)
    for folder in (data, tmp_path / "backup"):
        publish(folder, slots)
    assert everything(tmp_path / "backup") == everything(data)


def test_every_part_of_the_package_that_the_docs_name_exists():
    pattern = r"`(?:newsvec/)?((?:streams|workers|query|models|web)/[\w/.]+)`"
    named = {path for page in PAGES for path in re.findall(pattern, page.read_text())}
    assert len(named) > 10
    assert not {path for path in named if not (ROOT / "newsvec" / path).exists()}
