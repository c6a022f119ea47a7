"""Publishing, the versions that it made and their files, and going back to an earlier one."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from actors import controls, requests
from actors.project.origin import Editor, Origin
from actors.reports import versions
from gateway.api.routing import route
from gateway.api.shapes import Limit, Number, Published, Time
from gateway.caller import Caller, Project

Force = Annotated[bool, Meta(description="Overwrite edits made in the console or through MCP")]
Released = Annotated[str | None, Meta(description="Also arm this paused or parked script again")]
Kept = Annotated[bool, Meta(description="Count it as an edit in the console, which a publish does not undo")]


class Version(Struct):
    number: int
    published_at: Time
    copy_of: int | None
    edited_in: Editor | None


class VersionWithProject(Version):
    """`config` is fairlane.toml with its defaults filled in, and durations in microseconds."""

    config: dict[str, Any]
    files: Annotated[dict[str, int], Meta(description="Sizes in bytes, by path")]


class File(Struct):
    path: str
    text: str


class FileChange(Struct):
    path: str
    change: Literal["added", "changed", "removed"]
    diff: Annotated[str | None, Meta(description="Unified; null for what is no text, or too long")]


@route("POST", "/publish", answer=Published)
async def publish(caller: Caller, *, body: Project, script: Released = None, force: Force = False) -> object:
    """Make a project the active version."""
    draft = replace(await caller.draft(body), origin=Origin(force=force))
    return await requests.publish(caller.node, draft, body.secrets, script)


@route("POST", "/rollback", answer=Published)
async def rollback(caller: Caller, *, to: Number | None = None, as_edit: Kept = False) -> object:
    """Publish the previous version's files again, or those of version `to`."""
    return await controls.rollback(await caller.environment(), to, "console" if as_edit else None)


@route("GET", "/versions", answer=list[Version])
async def list_versions(caller: Caller, *, limit: Limit = 50, before: Number | None = None) -> object:
    """Versions, newest first. The newest is the active one."""
    return await versions.list_versions(await caller.environment(), limit, before)


@route("GET", "/versions/{number}", answer=VersionWithProject)
async def show_version(caller: Caller, number: Number) -> object:
    """A version, with its settings and the names of its files."""
    return await versions.show_version(await caller.environment(), number)


@route("GET", "/versions/{number}/changes", answer=list[FileChange])
async def compare_version(caller: Caller, number: Number) -> object:
    """The files that differ from those of the version before."""
    return await versions.changes(await caller.environment(), number)


@route("GET", "/versions/{number}/files/{path:path}", answer=File)
async def show_file(caller: Caller, number: Number, path: str) -> object:
    """A text file of a version."""
    return await versions.show_file(await caller.environment(), number, path)


@route("GET", "/runs/{run}/files/{path:path}", answer=File)
async def show_file_of_run(caller: Caller, run: str, path: str) -> object:
    """A text file of the version or draft that a run started on."""
    return await versions.show_file_of_run(*await caller.run(run), path)
