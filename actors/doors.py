"""A door as the runtime sees it: who may knock, which scripts take an event, and what counts as a repeat."""

import functools
import hashlib
import json
from typing import TYPE_CHECKING, Any

import msgspec

from actors.ids import event_name
from actors.messages import Admit, Knock, Taker
from actors.project import filters
from actors.project.auth import secret_of
from actors.project.base import kind_of
from actors.project.endpoints import Endpoint
from actors.project.model import Config, Trigger
from actors.project.subscriptions import Event
from actors.project.triggers import ApiService
from actors.refusals import Refusal
from actors.sieve import Sieve
from actors.store.events import Arrival, claim_digest
from fairlane.durations import DAY, MINUTE

if TYPE_CHECKING:
    from actors.environment import Environment

DELIVERY_ID_LASTS = 30 * DAY
BODY_HASH_LASTS = 15 * MINUTE


class Door(msgspec.Struct, frozen=True, eq=False, dict=True):
    path: str | None  # None for a source that is not reached over HTTP
    environment: "Environment"
    lane: str
    endpoint: Endpoint
    secret: str | None  # None if it needs none, or while its provider has not yet issued one
    triggers: list[tuple[str, Trigger]]  # with their scripts; those that answer come first

    @property
    def source(self) -> str:
        """For the trail, where no script takes the event."""
        return kind_of(self.triggers[-1][1]) if self.triggers else self.endpoint.kind or "webhook"

    @functools.cached_property
    def _sieve(self) -> Sieve:
        return Sieve(self.triggers)

    def fan_out(self, knock: Knock) -> Admit:
        """The scripts that take an event, what the filters of others saw, and who is paused or off."""
        arrival, silence = knock.arrival, self.environment.switches.silence
        takers: dict[str, Taker] = {}
        left_out: dict[str, str] = {}
        refusal = None
        wanting, saw = self._sieve.sift(arrival.data)
        for script, trigger in wanting:
            if script in takers or knock.only not in (None, script):
                continue
            answers = isinstance(trigger, ApiService) and knock.replay_of is None
            if reason := silence(script, trigger.name) or self._parked(trigger):
                left_out[script] = reason
                refusal = Refusal("SWITCHED_OFF", "what answers here is switched off") if answers else refusal
            else:
                taker = takers[script] = Taker(script, kind_of(trigger))
                if answers:
                    taker.deadline = arrival.time + self.endpoint.reply_timeout
                if knock.replay_of is None and (key := knock.key or self._idempotency_key(trigger, arrival)):
                    taker.claim, taker.claim_lasts = claim_digest(self.lane, script, key[0]), key[1]
        trail: dict[str, Any] = {}
        if left_out:
            trail["left_out"] = {name: why for name, why in left_out.items() if name not in takers}
        if saw is not None and (version := self.environment.version):
            trail["sifted"] = [version.id, saw, knock.only]
        if knock.replay_of is not None:
            trail["replay_of"] = event_name(knock.replay_of)
        chosen = [] if refusal else list(takers.values())
        return Admit(knock, chosen[0].source if chosen else self.source, chosen, trail, refusal)

    def _parked(self, trigger: Trigger) -> str | None:
        return self.environment.sources.get("event").silence(self.lane) if type(trigger) is Event else None

    def _idempotency_key(self, trigger: Trigger, arrival: Arrival) -> tuple[str, int] | None:
        own, *others = trigger.delivery_ids()
        for place in (own, *self.endpoint.auth.delivery_ids, *others):
            if place == "body-hash":
                return (
                    f"body-hash={hashlib.sha256(arrival.body).hexdigest()}?{arrival.query}",
                    BODY_HASH_LASTS,
                )
            if place and (found := _find(place, arrival)):
                return f"{place.lower()}={found}", DELIVERY_ID_LASTS
        return None


def _find(place: str, arrival: Arrival) -> str | None:
    kind, _, name = place.partition(":")
    if kind == "header":
        return arrival.headers.get(name.lower())
    value = filters.lookup(arrival.data, name) if kind == "body" else None
    return (
        None if value is filters.MISSING or value in (None, "", [], {}) else json.dumps(value, sort_keys=True)
    )


def minted_lanes(config: Config, only: str | None = None) -> list[str]:
    scripts = [(name, script) for name, script in config.scripts.items() if only in (None, name)]
    return [trigger.lane(name) for name, script in scripts for trigger in script.triggers if trigger.minted]


def build_doors(environment: "Environment", config: Config, hooks: dict[str, str]) -> dict[str, Door]:
    """By lane."""
    doors = {}

    def add(path: str | None, lane: str, endpoint: Endpoint) -> None:
        secret = environment.secrets.get(secret_of(endpoint.auth) or "")
        doors[lane] = Door(path, environment, lane, endpoint, secret, [])

    for name, endpoint in config.endpoints.items():
        add(f"/in/{environment.tenant.name}/{environment.name}/{name}", f"endpoint {name}", endpoint)
    for name, script in config.scripts.items():
        for trigger in script.triggers:
            if (lane := trigger.lane(name)) not in doors:
                add(f"/hook/{hooks[lane]}" if trigger.minted else None, lane, trigger.door(name, config))
            doors[lane].triggers.append((name, trigger))
    for door in doors.values():
        door.triggers.sort(key=lambda pair: not isinstance(pair[1], ApiService))
    return doors
