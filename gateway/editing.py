"""Edits to the active version, from the console or through MCP. Each makes a new version (rule L8)."""

import weakref
from collections.abc import Callable, Iterable
from typing import Any

import trio
from msgspec.structs import replace

from actors import requests
from actors.overwriting import Files, outdated
from actors.project.draft import Draft
from actors.project.folder import is_left_out
from actors.project.origin import Editor, Origin
from actors.refusals import Refusal, suggestion
from actors.store import catalog
from gateway.caller import Caller, Project

Edit = Callable[[Files], Files]

# Assistants call tools in parallel, and each edit must build on the one before it.
_turns: weakref.WeakValueDictionary[tuple[str | None, str | None], trio.Lock] = weakref.WeakValueDictionary()


async def aim(caller: Caller) -> None:
    """An edit stays in its environment, whatever its fairlane.toml names. A first one makes its own."""
    if environment := await caller.existing():
        caller.choose(environment.tenant.name, environment.name)


def turn(caller: Caller) -> trio.Lock:
    return _turns.setdefault((caller.tenant, caller.env), trio.Lock())


async def active(caller: Caller) -> tuple[int | None, Files]:
    environment = await caller.existing()
    version = environment.version if environment else None
    return (version.number, await catalog.files(caller.node.store, version.id)) if version else (None, {})


async def edited(caller: Caller, editor: Editor, edit: Edit, based_on: int | None) -> tuple[Files, Draft]:
    """The active files, and what the edit makes of them."""
    await aim(caller)
    number, before = await active(caller)
    if based_on not in (None, number):
        raise outdated(number, based_on)
    draft = await caller.draft(Project(await trio.to_thread.run_sync(edit, before)))
    return before, replace(draft, origin=Origin(edited_in=editor, based_on=number))


async def publish(
    caller: Caller, editor: Editor, edit: Edit, based_on: int | None = None, script: str | None = None
) -> tuple[dict[str, Any], Files, Files]:
    """The report, and the files before and after."""
    await aim(caller)
    async with turn(caller):
        before, draft = await edited(caller, editor, edit, based_on)
        return await requests.publish(caller.node, draft, {}, script), before, draft.files


def rewritten(before: Files, texts: dict[str, str], deleted: Iterable[str] = ()) -> Files:
    require(deleted, before)
    kept = {path: content for path, content in before.items() if path not in deleted}
    return kept | {path: _encoded(path, text) for path, text in texts.items()}


def require(paths: Iterable[str], files: Files) -> None:
    for path in paths:
        if path not in files:
            raise Refusal("NOT_FOUND", f"the project has no file {path}{suggestion(path, files)}")


def _encoded(path: str, text: str) -> bytes:
    if any(map(is_left_out, path.split("/"))):
        raise Refusal("BAD_PROJECT", f"{path!r} is hidden or a cache, and so no part of a project")
    try:
        return text.encode()
    except UnicodeEncodeError:
        raise Refusal("BAD_PROJECT", f"{path!r} holds half of a surrogate pair, which is no text") from None
