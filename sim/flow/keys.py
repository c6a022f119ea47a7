"""Throttles, `on_busy`, priorities and timeouts. Rule W1 is checked with the other limits, in places.py."""

import bisect
import re
from collections.abc import Iterator

from actors.project.model import Script
from sim.checkers.evidence import Evidence, Violation
from sim.history import StoreOpened
from sim.scenario.expectations import rough

_NAME = "printf('run_%016x', id)"
_CAUSED = re.compile(r"it was (skipped|replaced),? (?:because|by) (run_\w+|an earlier run)")
_TURNS_IN_FLIGHT = 3  # slots that may be granted while a key's request for one is on its way


def _scripts(evidence: Evidence) -> list[Script]:
    return [script for config in evidence.history.configs.values() for script in config.scripts.values()]


def throttles_space_starts(evidence: Evidence) -> Iterator[Violation]:
    if evidence.clock_moved or not any(script.throttle for script in _scripts(evidence)):
        return
    started: dict[str, int] = dict(evidence.rows(f"SELECT {_NAME}, started_at FROM runs"))
    ledger, latest = evidence.ledger(), dict[object, str]()
    for change in filter(ledger.starts, ledger.changes()):
        script = ledger.configs[change.environment].scripts.get(change.script)
        if script and script.throttle:
            paced = change.version, change.script, script.throttle.by and ledger.line(change)
            before, latest[paced] = latest.get(paced), change.run
            if before and (gap := started[change.run] - started[before]) < script.throttle.interval:
                yield Violation("W2", f"{change.run} started only {rough(gap)} after {before}")


def only_rivals_are_dropped(evidence: Evidence) -> Iterator[Violation]:
    """A run is skipped or replaced only by the setting, for an unfinished run of its key and value."""
    errors = evidence.rows(f"SELECT {_NAME}, error FROM runs WHERE state IN ('dropped', 'stopped')")
    causes = {run: found.groups() for run, error in errors if (found := _CAUSED.match(error or ""))}
    if not causes or evidence.had("publish"):
        return
    ledger, queued_at = evidence.ledger(), dict[str, int]()
    for change in ledger.changes():
        queued_at.setdefault(change.run, change.at)
        if not change.ended or change.run not in causes:
            continue
        fate, name = causes[change.run]
        scripts, other = ledger.configs[change.environment].scripts, ledger.runs.get(name)
        if scripts[change.script].on_busy != {"skipped": "skip", "replaced": "replace"}[fate]:
            yield Violation("W4", f"{change.run} was {fate}, which its script does not ask for")
        elif other is not None:
            places = {(scripts[each.script].concurrency_key, ledger.line(each)) for each in (change, other)}
            gone = fate == "skipped" and other.ended and other.at < queued_at[change.run] - evidence.margin
            if len(places) > 1 or gone or (other.run < change.run) != (fate == "skipped"):
                yield Violation("W4", f"{change.run} was {fate} for {name}, which was no rival of it")


def newcomers_do_not_wait(evidence: Evidence) -> Iterator[Violation]:
    """Except for the call in flight of a run that they replace."""
    sql = f"SELECT {_NAME} FROM runs WHERE on_busy IS NOT NULL"
    if not (newcomers := {run for (run,) in evidence.rows(sql)}) or evidence.had("publish"):
        return
    ledger, blocked = evidence.ledger(), dict[str, int]()
    for start, end in ledger.stretches(evidence.end):
        calling = {ledger.runs[run].environment for running in ledger.slots.values() for run in running}
        blocked = {
            run.run: blocked.get(run.run, start)
            for run in ledger.queued()
            if run.run in newcomers and run.environment not in calling and min(ledger.room(run)) <= 0
        }
        for run, since in blocked.items():
            if end - since > evidence.margin < evidence.calm(since, end):
                yield Violation("W4", f"{run} waited {rough(end - since)} at a busy key")
                return


def priorities_take_turns(evidence: Evidence) -> Iterator[Violation]:
    """Counts the starts in a row that pass over a key which lacks only a slot."""
    if len({script.priority for script in _scripts(evidence)}) < 2:
        return
    ledger, slack = evidence.ledger(), evidence.settings.slots + _TURNS_IN_FLIGHT
    streaks: dict[str, dict[int, int]] = {}  # by tenant and priority; negative where higher ones passed it
    ranks: dict[str, int] = {}  # the most priorities that wanted a slot at once during those streaks
    openings, opened = [record.at for record in evidence.history.all(StoreOpened)], 0
    for change in ledger.changes():
        if (restarts := bisect.bisect(openings, change.at)) > opened:
            streaks, opened = {}, restarts  # turns are counted in memory
        tenant, before = ledger.tenant(change), ledger.runs.get(change.run)
        if not ledger.starts(change):
            if change.state == "running" or (change.ended and before and before.state != "running"):
                streaks[tenant] = {}  # a turn may have gone to a priority that does not show
            continue
        own, earlier = ledger.priority(change), streaks.get(tenant, {})
        wanting = {
            ledger.priority(run) for run in ledger.startable(change.at) if ledger.tenant(run) == tenant
        }
        streaks[tenant] = {
            each: max(earlier.get(each, 0), 0) + 1 if each > own else min(earlier.get(each, 0), 0) - 1
            for each in wanting - {own}
        }
        ranks[tenant] = max(len(wanting), ranks.get(tenant, 0) if earlier else 0)
        for streak in streaks[tenant].values():
            if not -slack - ranks[tenant] ** 2 <= streak <= slack + len(wanting):
                passed = "higher" if streak > 0 else "lower"
                yield Violation(
                    "W5", f"{abs(streak)} starts up to {change.run} passed over a {passed} priority"
                )
                return


def timeouts_end_runs(evidence: Evidence) -> Iterator[Violation]:
    if evidence.clock_moved or not any(script.timeout for script in _scripts(evidence)):
        return
    sql = f"SELECT {_NAME}, ended_at - started_at FROM runs WHERE error LIKE '%its script''s timeout'"
    timed_out: dict[str, int] = dict(evidence.rows(sql))
    ledger, limits = evidence.ledger(), dict[str, tuple[int, int]]()
    for change in ledger.changes():
        script = ledger.configs[change.environment].scripts.get(change.script)
        if ledger.starts(change) and script and script.timeout:
            limits[change.run] = script.timeout, change.at + script.timeout
        elif change.ended and timed_out.get(change.run, evidence.wall_end) < limits.get(change.run, (0,))[0]:
            yield Violation("timeout", f"{change.run} timed out early")
        elif change.run in limits and not (change.ended and ledger.runs[change.run].state == "running"):
            due = limits[change.run][1]  # only a call in flight may outlast it
            if change.at - due > evidence.margin < evidence.calm(due, change.at):
                yield Violation("timeout", f"{change.run} went on {rough(change.at - due)} past its timeout")
