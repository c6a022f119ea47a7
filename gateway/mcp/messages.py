"""JSON-RPC messages and errors, and the headers that each revision of the protocol asks for."""

import base64
import contextlib
from typing import Any

import msgspec

HANDSHAKE_VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")  # they begin with `initialize`
ENVELOPE_VERSIONS = ("2026-07-28",)  # each request says its version in `_meta`
VERSIONS = ENVELOPE_VERSIONS + HANDSHAKE_VERSIONS
BATCH_VERSIONS = ("2025-03-26", "2024-11-05")
UNSTATED_VERSION = "2025-03-26"  # the last before the header existed
VERSION_HEADER = "mcp-protocol-version"
META = "io.modelcontextprotocol/"

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
HEADER_MISMATCH = -32020
UNSUPPORTED_VERSION = -32022


class RpcError(Exception):
    def __init__(self, code: int, message: str, status: int = 400, data: object = None) -> None:
        super().__init__(message)
        self.status = status
        self._error = {"code": code, "message": message} | ({} if data is None else {"data": data})

    def reply(self, message: object) -> dict[str, Any]:
        return {"jsonrpc": "2.0", "id": _id_of(message), "error": self._error}


class Request(msgspec.Struct, frozen=True):
    id: str | int
    method: str
    params: dict[str, Any]
    enveloped: bool


def read_request(message: Any, headers: dict[str, str]) -> Request | None:
    """None for a notification or a response, which get no answer. Raises RpcError."""
    if not isinstance(message, dict) or message.get("jsonrpc") != "2.0":
        raise RpcError(INVALID_REQUEST, 'a message must be an object with "jsonrpc": "2.0"')
    version = headers.get(VERSION_HEADER, UNSTATED_VERSION)
    method, params = message.get("method"), message.get("params")
    # `initialize` negotiates in its body, so a newer client's header must not end the matter.
    if version not in VERSIONS and method != "initialize":
        supported = {"supported": VERSIONS, "requested": version}
        raise RpcError(UNSUPPORTED_VERSION, f"protocol version {version} is not supported", data=supported)
    if method is None and ("result" in message or "error" in message) and version in HANDSHAKE_VERSIONS:
        return None
    if not isinstance(method, str) or not isinstance(params, dict | None):
        raise RpcError(INVALID_REQUEST, "a request needs a method, and its params must be an object")
    if "id" not in message:
        return None
    if (identifier := _id_of(message)) is None:
        raise RpcError(INVALID_REQUEST, "a request's id must be text or a whole number")
    params = params or {}
    meta = params["_meta"] if isinstance(params.get("_meta"), dict) else {}
    enveloped = method != "initialize" and (version in ENVELOPE_VERSIONS or f"{META}protocolVersion" in meta)
    if enveloped:
        _check_envelope(method, params, meta, headers)
    return Request(identifier, method, params, enveloped)


def _id_of(message: object) -> str | int | None:
    identifier = message.get("id") if isinstance(message, dict) else None
    return identifier if type(identifier) in (str, int) else None


def _check_envelope(
    method: str, params: dict[str, Any], meta: dict[str, Any], headers: dict[str, str]
) -> None:
    """A proxy may have let the request through because of its headers, so the body must say the same."""
    for key in ("protocolVersion", "clientCapabilities"):
        if META + key not in meta:
            raise RpcError(INVALID_PARAMS, f"params._meta has no {META}{key}")
    mirrored = {VERSION_HEADER: meta[f"{META}protocolVersion"], "mcp-method": method}
    if method in ("tools/call", "prompts/get") and "name" in params:
        mirrored["mcp-name"] = params["name"]
    for header, value in mirrored.items():
        if header not in headers or _decoded(headers[header]) != value:
            raise RpcError(HEADER_MISMATCH, f"the {header} header must be {value!r}, as in the body")


def _decoded(value: str) -> str | None:
    if not (value.startswith("=?base64?") and value.endswith("?=")):
        return value
    with contextlib.suppress(ValueError):
        return base64.b64decode(value.removeprefix("=?base64?").removesuffix("?="), validate=True).decode()
    return None
