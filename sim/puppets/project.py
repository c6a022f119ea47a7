"""A puppet's table as a project: the table is its fairlane.toml, with an `edition` that its runs return."""

import hashlib
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from actors.project.draft import Draft, make_draft
from actors.project.folder import CONFIG_FILE
from sim.scenario.toml_text import to_toml

STRINGS_FILE = "puppet_strings.py"
_STRINGS = Path(__file__).with_name("strings.py").read_bytes()
_SCRIPT = "from puppet_strings import follow\ndef main(event):\n    return follow(event, {!r}, {!r})\n"


def puppet_draft(table: dict[str, Any]) -> Draft:
    config = {name: value for name, value in table.items() if name != "edition"}
    files = {CONFIG_FILE: to_toml(config).encode()}
    for script in scripts if isinstance(scripts := config.get("scripts"), dict) else ():
        files[f"{script}.py"] = script_source(script, table.get("edition", 1))
    draft = make_draft(files)  # without the strings, whose check would be much of a seed's time
    digest = hashlib.sha256(draft.digest.encode() + _STRINGS).hexdigest()
    return replace(draft, files=files | {STRINGS_FILE: _STRINGS}, digest=digest)


def script_source(script: str, edition: object) -> bytes:
    return _SCRIPT.format(script, edition).encode()
