"""Rule W3: each held event ends up in one run, with the right others, neither early nor late."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from actors.flow.values import value_at
from actors.ids import event_name, run_name
from actors.project.model import Script
from actors.store.flow import DROPPED
from sim.checkers.evidence import Evidence, Violation
from sim.world.clock import START


class _Held(NamedTuple):
    event: int
    script: str
    environment: int
    kind: str
    held_at: int
    run: int | None


def held_events_run(evidence: Evidence) -> Iterator[Violation]:
    rows = [_Held(*row) for row in evidence.rows(f"SELECT {', '.join(_Held._fields)} FROM held_events")]
    stored = {(each.event, each.script) for each in rows}
    for event, trail in evidence.rows("SELECT id, trail FROM events WHERE instr(trail, ?)", (b'"held"',)):
        for name in json.loads(trail).get("held", ()):
            if (event, name) not in stored:
                yield Violation("W3", f"{event_name(event)} was taken by {name}, and is not held")
    by_run: defaultdict[int | None, list[_Held]] = defaultdict(list)
    for each in sorted(rows, key=lambda each: each.event):
        by_run[each.run].append(each)
    steady = not evidence.had("publish") and not evidence.clock_moved
    for run, held in by_run.items():
        if run is None:
            for each in held:
                script = _script(evidence, each)
                waited = evidence.wall_end - max(other.held_at for other in held)
                if steady and script and waited > _wait(script) + evidence.margin:
                    yield Violation("W3", f"{event_name(each.event)} is still held for {each.script}")
        elif run != DROPPED:
            problems = [*_contents(evidence, run, held), *(_timing(evidence, run, held) if steady else ())]
            yield from (Violation("W3", f"{run_name(run)} {problem}") for problem in problems)


def _script(evidence: Evidence, held: _Held) -> Script | None:
    """None unless every version that was offered gathers alike."""
    home = evidence.history.environments[held.environment]
    found = [
        config.scripts.get(held.script)
        for config in evidence.history.configs.values()
        if (config.tenant, config.environment) == (home.tenant, home.name)
    ]
    alike = len({each and (each.debounce, each.batch) for each in found}) == 1
    return found[0] if alike else None


def _wait(script: Script) -> int:
    settings = script.debounce or script.batch
    return settings.wait if settings else 0


def _contents(evidence: Evidence, run: int, held: list[_Held]) -> Iterator[str]:
    name = run_name(run)
    if name not in evidence.history.runs:
        yield "is named by a held event, and does not exist"
        return
    own, data = evidence.history.runs[name].event, [evidence.data[event_name(each.event)] for each in held]
    kept = data if held[0].kind == "batch" else data[-1:]
    if evidence.data[own] != kept and (own != event_name(held[-1].event) or len(kept) > 1):
        yield "did not get the data of the events that were held for it"
    if (script := _script(evidence, held[0])) and (settings := script.debounce or script.batch):
        if len({value_at(settings.by, each) for each in data}) > 1:
            yield f"mixes several values of {settings.by}"
        if script.batch and len(held) > script.batch.size:
            yield f"is a batch of {len(held)}"


def _timing(evidence: Evidence, run: int, held: list[_Held]) -> Iterator[str]:
    found = evidence.rows("SELECT queued_at FROM runs WHERE id = ?", (run,))
    if not found or (script := _script(evidence, held[0])) is None:
        return
    first, last, queued_at = held[0].held_at, held[-1].held_at, found[0][0]
    if script.batch:
        due = last if len(held) == script.batch.size else first + script.batch.wait
        size = sum(len(json.dumps(evidence.data[event_name(each.event)])) for each in held)
        may_be_early = 2 * size > evidence.settings.body_bytes
    else:
        longest = script.debounce and script.debounce.max
        due, may_be_early = min(last + _wait(script), first + (longest or evidence.wall_end)), False
    if queued_at < due and not may_be_early:
        yield "was queued before its events had waited"
    elif queued_at - due > evidence.margin < evidence.calm(due - START, queued_at - START):
        yield "was queued long after its events had waited"
