"""Rule D3: what follows an attempt. A call that may have taken effect is sent again only if that is safe."""

import contextlib
from datetime import UTC

import msgspec

from actors.ports import NoAnswer, NotSent, UnreadableAnswer
from actors.store.journal import Call
from fairlane.durations import DAY, MILLISECOND, SECOND
from fairlane.worker.calls import Answer, Failure, HttpAnswer, HttpCall

IDEMPOTENT_METHODS = ("GET", "HEAD", "OPTIONS", "PUT", "DELETE")
FIRST_BACKOFF = 500 * MILLISECOND
LONGEST_BACKOFF = 60 * SECOND
LONGEST_WAIT = DAY
KEYS_LAST = DAY  # at Stripe and most others; after that, the same key makes a new request
STILL_AT_WORK = 409  # the answer to an idempotency key whose first request has not ended

HttpOutcome = HttpAnswer | NotSent | NoAnswer | UnreadableAnswer


class Wait(msgspec.Struct, frozen=True):
    until: int | None
    reason: str


def backoff(call: Call, now: int) -> Wait:
    return Wait(now + min(FIRST_BACKOFF << min(call.failures - 1, 20), LONGEST_BACKOFF), "a backoff")


def outcome_unknown(call: Call, why: object) -> Failure:
    return Failure("OutcomeUnknown", f"{call.request.label()} may or may not have taken effect: {why}")


def _is_keyed(call: Call) -> bool:
    """Only an idempotency key can make it safe."""
    return isinstance(call.request, HttpCall) and call.request.method not in IDEMPOTENT_METHODS


def key_has_lapsed(call: Call, now: int) -> bool:
    return _is_keyed(call) and now - call.called_at >= KEYS_LAST


def after_request(call: Call, outcome: HttpOutcome, safe: bool, retries: int, now: int) -> Answer | Wait:
    """`call.in_doubt` comes in saying whether an earlier attempt may have taken effect."""
    if isinstance(outcome, UnreadableAnswer):
        return Failure("ValueError", f"{call.request.label()} was answered, but {outcome}")
    if isinstance(outcome, HttpAnswer) and outcome.status == 429:
        asked = _retry_after(outcome, now)
        # Without a hint, wait as long again as the call has waited so far.
        pause = min(max(now - call.called_at, SECOND), LONGEST_BACKOFF) if asked is None else asked
        until = now + max(pause, FIRST_BACKOFF // 5)
        return outcome if until > call.called_at + LONGEST_WAIT else Wait(until, "the end of a 429")
    if safe and call.in_doubt and _is_keyed(call) and getattr(outcome, "status", None) == STILL_AT_WORK:
        outcome = NoAnswer("it answered 409, as it would while still at work on the first attempt")
    if isinstance(outcome, HttpAnswer) and outcome.status < 500:
        return outcome
    call.failures += 1
    call.in_doubt |= not isinstance(outcome, NotSent)
    if (safe or not call.in_doubt) and call.failures <= retries:
        wait = backoff(call, now)
        asked = _retry_after(outcome, now) if isinstance(outcome, HttpAnswer) else None
        return Wait(max(wait.until or now, now + min(asked or 0, LONGEST_WAIT)), wait.reason)
    if isinstance(outcome, HttpAnswer):
        return outcome
    if call.in_doubt:
        return outcome_unknown(call, outcome)
    return Failure("ConnectionError", f"{call.request.label()} could not be sent: {outcome}")


def _retry_after(answer: HttpAnswer, now: int) -> int | None:
    import email.utils  # slow to import

    value = answer.headers.get("retry-after", "")
    with contextlib.suppress(ValueError, OverflowError):
        return round(float(value) * SECOND)
    with contextlib.suppress(ValueError, OverflowError):
        moment = email.utils.parsedate_to_datetime(value)
        return round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * SECOND) - now
    return None
