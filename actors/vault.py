"""Secrets: sealed for the store, and masked in whatever people get to read."""

import base64
import functools
import json
import re
from collections.abc import Callable, Iterable, Sized
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, quote_plus

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

KEY_BYTES = 32
MASK = "***"
_NONCE_BYTES = 12
_COVERED = b"\xc1"  # no MessagePack begins so
_SHORTEST_MASKED = 4  # hiding every "a" would garble the text and give the secret away


class WrongKey(Exception):
    pass


class Vault:
    def __init__(self, key: bytes, entropy: Callable[[int], bytes]) -> None:
        self._key = key
        self._entropy = entropy

    @functools.cached_property
    def _cipher(self) -> "AESGCM":
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM  # slow to import

        return AESGCM(self._key)

    def seal(self, environment: int, name: str, value: str) -> bytes:
        return self.seal_bytes(environment, name, value.encode())

    def open(self, environment: int, name: str, sealed: bytes) -> str:
        return self.open_bytes(environment, name, sealed).decode()

    def seal_bytes(self, environment: int, name: str, data: bytes) -> bytes:
        nonce = self._entropy(_NONCE_BYTES)
        return nonce + self._cipher.encrypt(nonce, data, f"{environment}/{name}".encode())

    def open_bytes(self, environment: int, name: str, sealed: bytes) -> bytes:
        from cryptography.exceptions import InvalidTag

        nonce, text = sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:]
        try:
            return self._cipher.decrypt(nonce, text, f"{environment}/{name}".encode())
        except (InvalidTag, ValueError):
            raise WrongKey(
                "the stored secrets were encrypted with another key: restore secret.key in the data folder, "
                "or set FAIRLANE_SECRET_KEY as it was"
            ) from None


class Cover:
    """Seals the calls and snapshots of an environment that has secrets, as they may hold one in any form."""

    def __init__(self, vault: Vault, environment: int, secrets: Sized) -> None:
        self._vault = vault
        self._environment = environment
        self._secrets = secrets

    def put(self, data: bytes) -> bytes:
        if not self._secrets and not data.startswith(_COVERED):  # a worker may send any bytes
            return data
        return _COVERED + self._vault.seal_bytes(self._environment, "run history", data)

    def lift(self, stored: bytes) -> bytes:
        if not stored.startswith(_COVERED):
            return stored
        return self._vault.open_bytes(self._environment, "run history", stored[1:])


class Masker:
    """Knows each value as it is, and as repr, JSON, a URL or base64 would show it."""

    def __init__(self, values: Iterable[str] = ()) -> None:
        self._forms: set[str] = set()
        self._pattern: re.Pattern[str] | None = None
        self.learn(values)

    def learn(self, values: Iterable[str]) -> None:
        forms = {form for value in values if len(value) >= _SHORTEST_MASKED for form in _forms(value)}
        if not forms <= self._forms:
            self._forms |= forms
            self._pattern = None

    def text(self, text: str) -> str:
        if not self._forms:
            return text
        if self._pattern is None:
            longest_first = sorted(self._forms, key=lambda form: (-len(form), form))
            self._pattern = re.compile("|".join(map(re.escape, longest_first)))
        return self._pattern.sub(MASK, text)

    def value(self, value: Any) -> Any:
        """Mask each text inside a JSON value."""
        if not self._forms:
            return value
        if isinstance(value, dict):
            return {self.text(key): self.value(each) for key, each in value.items()}
        if isinstance(value, list):
            return [self.value(each) for each in value]
        return self.text(value) if isinstance(value, str) else value


def _forms(value: str) -> list[str]:
    escaped = [repr(value)[1:-1], repr(value.encode())[2:-1], json.dumps(value)[1:-1]]
    escaped += [json.dumps(value, ensure_ascii=False)[1:-1], escaped[-1].replace("/", "\\/")]
    quoted = [quote(value), quote(value, safe=""), quote_plus(value)]
    return [value, *escaped, *quoted, base64.b64encode(value.encode()).decode()]
