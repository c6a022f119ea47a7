"""The `event` trigger: the requests that make and delete a subscription at another service (rule T8)."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from msgspec.structs import replace

from actors.project import auth as kinds
from actors.project import providers, values
from actors.project.base import Table
from actors.project.endpoints import Endpoint, Method, RequestPath
from actors.project.tables import BadKey, Parsed, read_value
from actors.project.triggers import TriggerKind
from actors.refusals import suggestion
from fairlane.bodies import exact_json

if TYPE_CHECKING:
    from actors.project.model import Config


def _json(value: Any) -> Any:
    try:
        exact_json(value)
    except (TypeError, ValueError):
        raise ValueError("holds a date, a time, inf or nan, which JSON lacks; put it in quotes") from None
    return value


def _form(value: Any) -> Any:
    fields = [
        each if isinstance(each, list) else [each] for each in read_value(value, dict[str, Any], "").values()
    ]
    if not all(isinstance(each, str) for field in fields for each in field):
        raise ValueError("each field must be text in quotes, or a list of such texts")
    return value


class Template(Table, frozen=True, kw_only=True):
    """A request in which `{url}`, `{id}` and `{secret}` are filled in."""

    method: Method = "GET"
    path: RequestPath
    json: Annotated[Any, Parsed(_json)] = None
    form: Annotated[dict[str, Any], Parsed(_form)] | None = None

    def uses(self, placeholder: str) -> bool:
        return f"{{{placeholder}}}".encode() in exact_json([self.path, self.json, self.form])


class Subscribe(Template, frozen=True, kw_only=True):
    method: Method = "POST"
    id: str = "id"  # where the answer has the subscription's id
    secret: str | None = None  # and the secret that its events are signed with


class Unsubscribe(Template, frozen=True, kw_only=True):
    method: Method = "DELETE"


class Find(Template, frozen=True, kw_only=True):
    """Lists the subscriptions, to settle whether a request that got no answer made one."""

    items: str | None = None  # where the answer has the list, unless it is one
    url: str = "url"  # where an item has its URL
    id: str = "id"


class Event(TriggerKind, frozen=True, tag="event"):
    """Once checked, it has `subscribe` and `unsubscribe`, from its provider if it names one."""

    connection: values.Name
    subscribe: Subscribe | None = None
    unsubscribe: Unsubscribe | None = None
    find: Find | None = None
    auth: kinds.DoorAuth | None = None
    delivery_id: values.DeliveryId | None = None
    provider: Literal["github", "stripe"] | None = None
    events: list[str] | None = None
    repository: str | None = None
    organization: str | None = None

    @property
    def minted(self) -> bool:
        return True

    def checked(self, config: "Config", key: str) -> Self:
        if self.connection not in config.connections:
            hint = suggestion(self.connection, config.connections)
            raise BadKey(f"{key}.connection", f"there is no [connections.{self.connection}]{hint}")
        ready = providers.requests_of(self, key)
        kinds_of_request = {"subscribe": Subscribe, "unsubscribe": Unsubscribe, "find": Find}
        trigger = replace(
            self, **{name: read_value(ready[name], kinds_of_request[name], key) for name in ready}
        )
        trigger._check_requests(key)
        if not self.provider:
            trigger._check_secret(config, key)
        return trigger

    def _check_requests(self, key: str) -> None:
        if self.subscribe is None or self.unsubscribe is None:
            missing = "subscribe" if self.subscribe is None else "unsubscribe"
            raise BadKey(key, f'{missing} is missing; give it, or a provider such as provider = "github"')
        if not self.subscribe.uses("url"):
            raise BadKey(
                f"{key}.subscribe", "has no {url}, so the service would not know where to send events"
            )
        for name, request in (
            ("subscribe", self.subscribe),
            ("unsubscribe", self.unsubscribe),
            ("find", self.find),
        ):
            if request and request.json is not None and request.form is not None:
                raise BadKey(f"{key}.{name}", "has both json and form; a request has one body")
            if request and request is not self.unsubscribe and request.uses("id"):
                raise BadKey(f"{key}.{name}", "has {id}, which is known only to unsubscribe")
            if request and request is not self.subscribe and request.uses("secret"):
                raise BadKey(f"{key}.{name}", "has {secret}, which is filled in only in subscribe")

    def _check_secret(self, config: "Config", key: str) -> None:
        assert self.subscribe is not None
        sent, name = self.subscribe.uses("secret"), kinds.secret_of(self.auth or kinds.Open())
        if sent and self.issues_secret:
            raise BadKey(f"{key}.subscribe", "both sends {secret} and takes the secret from the answer")
        if (sent or self.issues_secret) and not name:
            raise BadKey(key, "subscribe has a secret, so auth must name it and say how events prove it")
        if not self.issues_secret:
            return
        triggers = [each for script in config.scripts.values() for each in script.triggers]
        issued = [
            each.auth for each in triggers if isinstance(each, Event) and each.issues_secret and each.auth
        ]
        if [*config.secret_names(), *map(kinds.secret_of, issued)].count(name) > 1:
            raise BadKey(
                f"{key}.auth.secret", f"the service's answer would overwrite {name}, which has other uses"
            )

    @property
    def issues_secret(self) -> bool:
        """Whether the door's secret comes from the service's answer."""
        return self.subscribe is not None and self.subscribe.secret is not None

    def secrets(self) -> list[str | None]:
        """Those that must have a value at publishing."""
        return kinds.secrets_of(self.auth)[self.issues_secret :] if self.auth else []

    def door_auth(self, script: str) -> kinds.DoorAuth:
        if self.auth is not None or self.provider is None:
            return self.auth or kinds.Open()
        # With spaces, so that it can never be one of the project's own secrets.
        return providers.AUTH[self.provider](f"{self.provider} subscription {script}/{self.name}")

    def door(self, script: str, config: "Config") -> Endpoint:
        return Endpoint(self.door_auth(script), config.queue_limit)

    def delivery_ids(self) -> tuple[str | None, ...]:
        return None if self.delivery_id == "body-hash" else self.delivery_id, "body-hash"  # rule I4
