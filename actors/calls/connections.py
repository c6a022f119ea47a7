"""An environment's connections: where a request goes, when it may leave, and with which credential."""

from collections.abc import Callable, Mapping
from urllib.parse import urljoin, urlsplit, urlunsplit

from msgspec.structs import replace

from actors.calls.credentials import Credentials
from actors.calls.pacing import Breaker, RateWindow
from actors.calls.retries import HttpOutcome, Wait
from actors.ports import HttpRequest, NoAnswer, NotSent, UnreadableAnswer, World
from actors.project import model
from actors.project.values import Rate
from actors.refusals import suggestion
from actors.store.departures import Departures
from actors.vault import Masker
from fairlane.durations import SECOND
from fairlane.worker.calls import HttpAnswer, HttpCall

OnFailing = Callable[[str, str, int], None]  # the connection, the cause, and the depth of the run that saw it
COMMIT_ALLOWANCE = SECOND  # a departure is stored first, and leaves once that is on disk
MAX_REDIRECTS = 5
_REDIRECTS = (301, 302, 303, 307, 308)
_OWN_HEADERS = ("host", "content-length", "transfer-encoding", "connection")
_HARMLESS_HEADERS = ("accept", "accept-language", "content-type", "range", "user-agent")


def origin(url: str) -> tuple[str, str | None, int]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)


class Connection:
    def __init__(
        self,
        name: str,
        config: model.Connection,
        credentials: Credentials,
        world: World,
        answer_bytes: int,
        on_failing: OnFailing,
    ) -> None:
        self.name = name
        self.config = config
        self.breaker = Breaker()
        self.latest: tuple[int, int | str] | None = None  # when it was last tried, and its status or error
        self._credentials = credentials
        self._world = world
        self._answer_bytes = answer_bytes
        self._on_failing = on_failing

    def prepare(self, call: HttpCall, idempotency_key: str) -> HttpRequest:
        """Raises ValueError for a path that leads to another origin."""
        headers = {**self.config.headers, **call.headers}
        headers = {name: value for name, value in headers.items() if name not in _OWN_HEADERS}
        if self.config.idempotency_header and call.method not in ("GET", "HEAD"):
            headers.setdefault(self.config.idempotency_header, idempotency_key)
        url = self._url(call.path)
        return HttpRequest(call.method, url, headers, call.body, self.config.timeout, self._answer_bytes)

    def _url(self, path: str) -> str:
        if not path.isprintable():
            raise ValueError(f"the path {path!r} holds a control character")
        if path.lower().startswith(("http://", "https://")):  # a paging link, as many APIs give
            if origin(path) != origin(self.config.url) or urlsplit(path).username is not None:
                raise ValueError(f"{path} is not at the address of connection {self.name}")
            return path
        base = urlsplit(self.config.url)
        path, _, query = path.replace("#", "%23").partition("?")
        joined = f"{base.path.rstrip('/')}/{path.lstrip('/')}" if path else base.path
        return urlunsplit((base.scheme, base.netloc, joined, "&".join(filter(None, [base.query, query])), ""))

    async def send(self, request: HttpRequest, depth: int = 0) -> HttpOutcome:
        outcome: HttpOutcome
        try:
            outcome = await self._follow(request, await self._authorised(request))
        except (NotSent, NoAnswer, UnreadableAnswer) as error:
            outcome = error
        healthy = (
            outcome.status < 500 if isinstance(outcome, HttpAnswer) else isinstance(outcome, UnreadableAnswer)
        )
        was_open = self.breaker.is_open
        self.latest = self._world.now(), outcome.status if isinstance(outcome, HttpAnswer) else str(outcome)
        self.breaker.record(healthy, self._world.now())
        if self.breaker.is_open and not was_open:
            cause = f"it answered {outcome.status}" if isinstance(outcome, HttpAnswer) else str(outcome)
            self._on_failing(self.name, cause, depth)
        return outcome

    async def _authorised(self, request: HttpRequest) -> HttpAnswer:
        if origin(request.url) != origin(self.config.url):
            harmless = {name: value for name, value in request.headers.items() if name in _HARMLESS_HEADERS}
            return await self._world.send_request(replace(request, headers=harmless))
        for may_renew in (True, False):
            headers = request.headers | await self._credentials.headers()
            answer = await self._world.send_request(replace(request, headers=headers))
            if not (answer.status == 401 and may_renew and self._credentials.rejected(headers)):
                break
        return answer

    async def _follow(self, request: HttpRequest, answer: HttpAnswer) -> HttpAnswer:
        """A redirect is given to the script where following it would change or repeat the request."""
        for _ in range(MAX_REDIRECTS):
            keeps_method = request.method in ("GET", "HEAD") or answer.status in (307, 308)
            if answer.status not in _REDIRECTS or "location" not in answer.headers or not keeps_method:
                break
            try:
                request = replace(request, url=urljoin(request.url, answer.headers["location"]))
                if origin(request.url)[0] not in ("http", "https"):
                    break
            except ValueError:
                break
            answer = await self._authorised(request)
        return answer


class Connections:
    """Windows outlast publishes and restarts; a breaker, a publish that leaves its settings alone."""

    def __init__(
        self,
        secrets: Mapping[str, str],
        masker: Masker,
        world: World,
        answer_bytes: int,
        on_failing: OnFailing,
        departures: Departures,
    ) -> None:
        self._departures = departures
        self._secrets = secrets
        self._masker = masker
        self._world = world
        self._answer_bytes = answer_bytes
        self._on_failing = on_failing
        self._connections: dict[str, Connection] = {}
        self._windows: dict[str, RateWindow] = {}

    async def recover(self, config: model.Config) -> None:
        rates = {"": config.outbound_rate} | {name: each.rate for name, each in config.connections.items()}
        if any(rates.values()):
            departed, now = await self._departures.load(), self._world.now()
            for name, rate in rates.items():
                if rate is not None:
                    sent = [min(time + COMMIT_ALLOWANCE, now) for time in departed.get(name, ())]
                    self._windows[name] = RateWindow(rate, sent)

    def find(self, name: str, live: model.Config, own: model.Config) -> Connection:
        """The live settings, so that mending an address reaches waiting runs; else the run's own."""
        config = live.connections.get(name) or own.connections.get(name)
        if config is None:
            known = live.connections | own.connections
            raise LookupError(f"there is no [connections.{name}] in fairlane.toml{suggestion(name, known)}")
        if name not in self._connections or self._connections[name].config != config:
            credentials = Credentials(config, self._secrets, self._masker, self._world)
            self._connections[name] = Connection(
                name, config, credentials, self._world, self._answer_bytes, self._on_failing
            )
        return self._connections[name]

    def admit(self, connection: Connection, shared_rate: Rate | None, run: int) -> Wait | list[RateWindow]:
        """When to ask again, or the windows to tell as the request leaves."""
        now = self._world.now()
        if (probe := connection.breaker.opens_at(now)) > now:
            return Wait(probe, f"connection {connection.name} to recover")
        rates = ((connection.name, connection.config.rate), ("", shared_rate))
        windows = {}
        for name, rate in rates:
            if rate is None:
                continue
            window = self._windows[name] = (self._windows.get(name) or RateWindow(rate)).at_rate(rate)
            if (opening := window.opens_at(run, now)) > now:
                return Wait(opening, f"the rate of connection {name}" if name else "outbound_rate")
            windows[name] = window
        connection.breaker.take(now)
        for name, window in windows.items():
            window.take(run)
            self._departures.add(name, now, window.rate.period)
        return list(windows.values())

    def give_back_turns(self, run: int) -> None:
        for window in self._windows.values():
            window.give_back(run)

    def used(self, name: str, config: model.Connection) -> Connection | None:
        found = self._connections.get(name)
        return found if found and found.config == config else None

    def failing(self) -> list[str]:
        return sorted(name for name, connection in self._connections.items() if connection.breaker.is_open)
