"""An operator's controls over what is published: pause, the switches, rollback and replay."""

from typing import Any

import msgspec
from msgspec.structs import replace

from actors import messages, requests
from actors.environment import Environment
from actors.ids import event_name
from actors.messages import Accepted
from actors.project.draft import make_draft
from actors.project.origin import Editor, Origin
from actors.refusals import Refusal, suggestion
from actors.store import catalog, events
from actors.switches import Switch
from fairlane.bodies import parse_body


async def flip(environment: Environment, switch: Switch, name: str, thrown: bool) -> dict[str, Any]:
    """A trigger's `name` is `script/trigger`. A switch outlasts what it is for, and can still be reset."""
    known = _names(environment, switch)
    if name not in known and not environment.switches.thrown(switch, name):
        what = switch if switch in ("trigger", "mailbox") else "script"
        raise Refusal("NOT_FOUND", f"no {what} {name} is published{suggestion(name, known)}")
    await environment.tenant.ask(lambda done: messages.Flip(environment, switch, name, thrown, done))
    return await requests.settled(environment)


async def switch_script(
    environment: Environment, script: str, trigger: str | None, off: bool
) -> dict[str, Any]:
    if trigger is None:
        return await flip(environment, "off", script, off)
    return await flip(environment, "trigger", f"{script}/{trigger}", off)


def _names(environment: Environment, switch: Switch) -> list[str]:
    if environment.version is None:
        return []
    scripts = environment.version.config.scripts
    if switch == "mailbox":
        return [lane.removeprefix("mailbox ") for lane in environment.doors if lane.startswith("mailbox ")]
    if switch == "trigger":
        return [f"{name}/{trigger.name}" for name, script in scripts.items() for trigger in script.triggers]
    return list(scripts)


async def rollback(
    environment: Environment, number: int | None, editor: Editor | None = None
) -> dict[str, Any]:
    """Publish an earlier version's files anew. Each further rollback goes one more version back."""
    node, active = environment.node, environment.version
    if number is None:
        number = (active.copy_of or active.number or 0) - 1 if active else 0
    earlier = await catalog.numbered(node.store, environment.id, number)
    if earlier is None:
        raise Refusal(
            "NOT_FOUND", f"there is no version {number}" if number else "there is no earlier version"
        )
    draft = make_draft(await catalog.files(node.store, earlier.id), environment.tenant.name, environment.name)
    draft = replace(draft, origin=Origin(edited_in=editor or earlier.edited_in, force=True))
    copy_of = earlier.copy_of or number
    return await requests.publish(node, draft, {}, copy_of=copy_of) | {"copy_of": copy_of}


async def replay(environment: Environment, event: int, script: str | None) -> Accepted:
    """Send a stored event through its lane again, as a new event, to today's scripts and filters."""
    node, name = environment.node, event_name(event)
    found = await events.stored(node.store, environment.id, event)
    if found is None:
        raise Refusal("NOT_FOUND", f"there is no event {name}")
    source, lane, trail, old = found
    if not trail.get("replayable", True):
        raise Refusal("CONFLICT", f"{name} is only a note, with nothing to replay: {trail['note']}")
    data = parse_body(old.headers.get("content-type", ""), old.body, source)
    arrival = msgspec.structs.replace(old, time=node.world.now(), data=data)
    if source in ("manual", "script", "test", "mcp"):
        target = script or next(iter(trail["runs"]))
        return await environment.tenant.ask(
            lambda done: messages.Order(environment, target, arrival, done.keep, replay_of=event)
        )
    door = environment.doors.get(lane)
    if door is None or script not in (None, *(each for each, _ in door.triggers)):
        nobody = f"{script} has no trigger" if script else "no script has a trigger"
        raise Refusal("CONFLICT", f"{name} came through {lane}, where {nobody} now")
    return await environment.tenant.ask(
        lambda done: messages.Knock(door, arrival, done.keep, replay_of=event, only=script)
    )
