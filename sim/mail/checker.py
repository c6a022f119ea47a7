"""Rules T6 and L7, judged by what was posted, what the operator was told, and the stored events."""

import json
import math
from collections import Counter
from collections.abc import Iterator

from fairlane.durations import SECOND
from sim.checkers.evidence import Evidence, Violation
from sim.history import History, RunChanged
from sim.mail.actions import USER, Flipped, Posted, Rested, Watching
from sim.mail.post_office import MailboxOpened

_NOTES = {
    "UIDVALIDITY changed": "a mailbox renumbered",
    "LANE_FULL": "mail left unread for a full lane",
    "cannot be read": "a mail set aside",
    "marked failing": "a mailbox marked failing",
}
EXPECTED = [
    *_NOTES.values(),
    "a mail's fetch failed",
    "a mailbox's connection dropped",
    "a mail that no script took",
    "a mail kept while its mailbox was off",
]


def each_mail_is_one_event(evidence: Evidence) -> Iterator[Violation]:
    history = evidence.history
    events = Counter(body for body, _ in _events(evidence))
    most = Counter(posted.body for posted in history.all(Posted) if posted.age != "old")
    least = Counter(posted.body for posted in history.all(Posted) if _is_owed(evidence, posted))
    for body in dict.fromkeys(posted.body for posted in history.all(Posted)):
        if not least[body] <= events[body] <= most[body]:
            right = most[body] if events[body] > most[body] else least[body]
            yield Violation("T6", f"the mail {body!r} made {events[body]} events, and not {right}")
    if any(opened.others for opened in history.all(MailboxOpened) if opened.user == USER):
        yield Violation("T6", "a mailbox was opened while another connection to it was open")


def mail_obeys_the_switches(evidence: Evidence) -> Iterator[Violation]:
    history = evidence.history
    for start, end in _thrown(history, "mailbox"):
        if any(start < opened.at < end for opened in history.all(MailboxOpened) if opened.user == USER):
            yield Violation("L7", "a mailbox was opened while it was off")
    posted_at = {posted.body: posted.at for posted in history.all(Posted)}
    queued_at = {change.run: change.at for change in reversed(history.all(RunChanged))}
    silent = [stretch for switch in ("mailbox", "off", "paused") for stretch in _thrown(history, switch)]
    last_silenced = max(_reset_by(history, "off"), _reset_by(history, "paused"))
    for body, runs in _events(evidence):
        if body not in posted_at:
            continue
        if not runs and posted_at[body] > last_silenced:
            yield Violation("T6", f"the mail {body!r} started nothing, though its script was on")
        for run in runs:
            if any(start < posted_at[body] and queued_at[run] < end for start, end in silent):
                yield Violation("L7", f"the mail {body!r} started {run} while a switch was off")


def states(evidence: Evidence) -> Iterator[str]:
    history = evidence.history
    for (trail,) in evidence.rows("SELECT trail FROM events WHERE source = 'email_in' AND length(body) = 0"):
        yield from (state for clue, state in _NOTES.items() if clue in trail.decode())
    yield from ("a mail that no script took" for _, runs in _events(evidence) if not runs)
    for start, end in _thrown(history, "mailbox"):
        if any(start < posted.at < end and _is_owed(evidence, posted) for posted in history.all(Posted)):
            yield "a mail kept while its mailbox was off"


def _events(evidence: Evidence) -> list[tuple[bytes, list[str]]]:
    rows = evidence.rows("SELECT body, trail FROM events WHERE source = 'email_in' AND length(body) > 0")
    return [(body, list(json.loads(trail).get("runs", {}).values())) for body, trail in rows]


def _is_owed(evidence: Evidence, posted: Posted) -> bool:
    """Where dates must tell old mail from new, a clock that is set back makes new mail look old."""
    history = evidence.history
    if posted.age != "new" or not any(posted.at < rested.at for rested in history.all(Rested)):
        return False
    return not evidence.clock_moved or posted.wall > history.all(Watching)[0].wall + SECOND


def _thrown(history: History, switch: str) -> Iterator[tuple[int, float]]:
    """The stretches in which a switch was certainly thrown."""
    flips = [flipped for flipped in history.all(Flipped) if flipped.switch == switch]
    for off in flips:
        if off.thrown and off.obeyed and off.ended_at is not None:
            undoing = (
                on.at for on in flips if not on.thrown and (on.ended_at is None or on.ended_at >= off.at)
            )
            yield off.ended_at, min(undoing, default=math.inf)


def _reset_by(history: History, switch: str) -> float:
    """From when on a switch was certainly not thrown."""
    flips = [flipped for flipped in history.all(Flipped) if flipped.switch == switch]
    throws = [math.inf if off.ended_at is None else off.ended_at for off in flips if off.thrown]
    if not throws:
        return -math.inf
    return min((on.ended_at or 0 for on in flips if on.obeyed and on.at > max(throws)), default=math.inf)
