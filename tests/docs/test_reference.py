"""The manual's links lead somewhere, and its tables cover what the code has."""

import re

import pytest
import typer.main

import fairlane
from actors.project import model
from actors.settings import Settings
from actors.store.schema import MIGRATIONS
from gateway.answers import STATUSES
from gateway.api import all_routes
from gateway.api.routing import PLACEHOLDER
from gateway.cli import load_commands
from gateway.cli.options import app
from gateway.cli.serve import _settings
from tests.docs.pages import FENCED, PAGES, ROOT, page


def anchors(path):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", path.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def commands(group, prefix=""):
    for name, command in group.commands.items():
        yield from commands(command, f"{name} ") if hasattr(command, "commands") else [prefix + name]


@pytest.mark.parametrize("path", PAGES, ids=lambda path: str(path.relative_to(ROOT)))
def test_links_and_named_source_files_exist(path):
    prose = FENCED.sub("", path.read_text())
    for file, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
        target = path.parent / file if file else path
        assert target.exists()
        assert not anchor or anchor in anchors(target)
    named = re.findall(r"`((?:actors|gateway|fairlane|sim|tests)/[\w/]*(?:\.py)?)`", prose)
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [path.name for path in ROOT.glob("docs/*.md") if f"| [docs/{path.name}]" not in readme] == []


def test_every_command_is_listed():
    load_commands()
    listed = re.findall(r"^\| `([a-z]+(?: [a-z]+)?)[ `]", page("commands.md"), re.MULTILINE)
    assert [name for name in commands(typer.main.get_command(app)) if name not in listed] == []


def test_every_limit_is_listed_with_its_default():
    rows = dict(re.findall(r"^\| `(?:--)?(\w+)` \| `?([^|`]+)`? \|", page("commands.md"), re.MULTILINE))
    names = set(Settings.__struct_fields__)
    assert names <= rows.keys()
    fixed = names - {"workers_per_version"}  # it follows the machine
    assert _settings([f"{name}={rows[name]}" for name in fixed]) == Settings()


def test_every_key_of_a_project_is_listed():
    tables = model.Config, model.Endpoint, model.Connection, model.Script, model.Webhook
    keys = {key for table in tables for key in table.__struct_fields__}
    listed = re.findall(r"^(?:\| `|## `\[)(\w+)", page("project.md"), re.MULTILINE)
    assert keys - set(listed) == set()


def test_every_name_for_scripts_is_described():
    text = page("scripts.md")
    returned_only = {"Dataset", "Headers"}
    assert [name for name in fairlane.__all__ if name not in text and name not in returned_only] == []


def test_every_route_is_listed():
    """In api.md, or on the page of its feature."""
    routes = {f"{route.method} {PLACEHOLDER.sub('*', route.path)}" for route in all_routes()}

    def named(text):
        found = re.findall(r"`([A-Z]+) (?:/api/v1)?(/[^`? ]+)", text)
        return {f"{method} {re.sub('[A-Z]+', '*', path)}" for method, path in found}

    assert routes - named("".join(path.read_text() for path in PAGES)) == set()
    assert named(page("api.md")) - routes == set()


def test_every_error_is_listed_with_its_status():
    rows = re.findall(r"^\| (\d+) \| `(\w+)` \|", page("doors.md") + page("api.md"), re.MULTILINE)
    assert {code: int(status) for status, code in rows} == STATUSES


def test_every_table_is_described():
    tables, text = re.findall(r"CREATE TABLE (\w+)", "".join(MIGRATIONS)), page("architecture.md")
    assert [table for table in tables if f"`{table}`" not in text] == []
