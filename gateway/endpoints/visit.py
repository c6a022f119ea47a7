"""A request at an endpoint without triggers."""

from collections.abc import Callable

import msgspec

from actors.doors import Door
from actors.store.events import Arrival


class Visit(msgspec.Struct, frozen=True):
    door: Door
    method: str
    path: bytes
    query: bytes
    headers: dict[str, str]
    admit: Callable[[], Arrival]  # checks the door's credential and reads the body, or raises Refusal
