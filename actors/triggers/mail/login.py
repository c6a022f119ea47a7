"""All that opening a mailbox takes: its password or access token, and whom to trust."""

import contextlib
import hashlib
import json
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl, urlencode

from msgspec.structs import replace

from actors.calls.credentials import Credentials
from actors.ports import HttpRequest, MailAccount, MailConnection, MailFailed, NotSent
from actors.project.auth import OAuth2
from actors.project.mailboxes import Mailbox, MailOAuth2
from actors.project.model import Connection
from actors.store import catalog
from actors.store.source_state import SourceState
from fairlane.worker.calls import HttpAnswer

if TYPE_CHECKING:
    from actors.environment import Environment


def token_service(auth: MailOAuth2, timeout: int) -> Connection:
    grant = OAuth2(token_url=auth.token_url, client_id=auth.client_id, secret=auth.secret, scope=auth.scope)
    return Connection(auth.token_url, grant, timeout=timeout)


class Login:
    def __init__(self, environment: "Environment", state: SourceState, mailbox: Mailbox) -> None:
        self._environment = environment
        self._state = state
        self._mailbox = mailbox
        self._tokens: Credentials | None = None
        if (auth := mailbox.auth) is not None:
            world = environment.tenant.account.world
            if auth.refresh_token is not None:
                world = replace(world, send_request=self._send_as_refresh)
            service = token_service(auth, mailbox.timeout)
            self._tokens = Credentials(service, environment.secrets, environment.masker, world)

    async def connect(self) -> MailConnection:
        """Raises MailFailed."""
        mailbox = self._mailbox
        account = MailAccount(
            host=mailbox.host,
            port=mailbox.port or (993 if mailbox.security == "tls" else 143),
            security=mailbox.security,
            authorities=await self._authorities(),
            user=mailbox.user,
            credential=await self._credential(),
            is_token=self._tokens is not None,
            folder=mailbox.folder,
            timeout=mailbox.timeout,
            poll=mailbox.poll,
        )
        try:
            return await self._environment.tenant.account.world.open_mailbox(account)
        except MailFailed as failure:
            if self._tokens is not None and failure.login_refused:
                self._tokens.rejected({"authorization": f"Bearer {account.credential}"})
            raise

    async def _authorities(self) -> str | None:
        version = self._environment.version
        if self._mailbox.ca_file is None or version is None:
            return None
        files = await catalog.files(self._environment.node.store, version.id)
        return files[self._mailbox.ca_file].decode("ascii", "ignore")

    async def _credential(self) -> str:
        if self._tokens is None:
            return self._environment.secrets[self._mailbox.secret_names()[0]]
        try:
            return (await self._tokens.headers())["authorization"].removeprefix("Bearer ")
        except NotSent as error:
            raise MailFailed(str(error)) from None

    async def _send_as_refresh(self, request: HttpRequest) -> HttpAnswer:
        """The refresh grant differs from client credentials only in its fields (RFC 6749, 6).

        A provider may answer with a new refresh token and retire the old, so the latest is stored.
        """
        environment, auth = self._environment, self._mailbox.auth
        assert auth is not None and auth.refresh_token is not None
        token, vault = environment.secrets[auth.refresh_token], environment.node.vault
        key = f"successor/{hashlib.sha256(token.encode()).hexdigest()}"
        if sealed := await self._state.get(key):
            token = vault.open(environment.id, key, sealed)
            environment.masker.learn([token])
        refresh = {"grant_type": "refresh_token", "refresh_token": token}
        body = urlencode(dict(parse_qsl(request.body.decode())) | refresh).encode()
        answer = await environment.tenant.account.world.send_request(replace(request, body=body))
        with contextlib.suppress(ValueError, LookupError, TypeError):
            successor = json.loads(answer.body)["refresh_token"]
            if answer.status == 200 and isinstance(successor, str) and successor not in ("", token):
                self._state.put(key, vault.seal(environment.id, key, successor))
                environment.masker.learn([successor])
        return answer
