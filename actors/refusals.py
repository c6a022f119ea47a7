"""The one way in which the runtime says no."""

from collections.abc import Iterable
from typing import Literal

Code = Literal[
    "BAD_BODY",
    "BAD_PROJECT",
    "BAD_REQUEST",
    "CALL_FAILED",
    "CONFLICT",
    "FORBIDDEN",
    "LANE_FULL",
    "NOT_FOUND",
    "RUN_FAILED",
    "SWITCHED_OFF",
    "TIMEOUT",
    "TOO_LARGE",
    "UNAUTHORIZED",
    "UNAVAILABLE",
    "WRONG_METHOD",
]


class Refusal(Exception):
    def __init__(self, code: Code, message: str) -> None:
        super().__init__(message)
        self.code: Code = code
        self.message = message


def unavailable(why: str = "the server is recovering") -> Refusal:
    return Refusal("UNAVAILABLE", f"{why}; try again shortly")


def suggestion(wrong: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name."""
    import difflib

    names = sorted(known)
    if nearest := difflib.get_close_matches(wrong, names, n=1):
        return f"; did you mean {nearest[0]}?"
    return f"; known: {', '.join(names[:20])}" if names else ""
