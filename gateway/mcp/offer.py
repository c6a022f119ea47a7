"""What an MCP server offers, and the results of its tools."""

import contextlib
import json
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import msgspec

from fairlane.bodies import depth_within

Result = dict[str, Any]
STRUCTURED_DEPTH = 100  # clients' parsers give up not far beyond


class Tool(msgspec.Struct, frozen=True):
    description: str
    schema: dict[str, Any]
    call: Callable[[dict[str, Any]], Awaitable[Result]]  # a Refusal becomes the HTTP answer
    annotations: dict[str, bool] = {}


class Prompt(msgspec.Struct, frozen=True):
    description: str
    text: str


class Offer(msgspec.Struct, frozen=True):
    name: str
    tools: Mapping[str, Tool]
    prompts: Mapping[str, Prompt] = {}
    instructions: str | None = None


def text_result(text: str, failed: bool = False) -> Result:
    return {"content": [{"type": "text", "text": text}], "isError": failed}


def json_result(encoded: bytes) -> Result:
    """Text is given as it is, and an object also as data."""
    result = text_result(encoded.decode(errors="replace"))
    with contextlib.suppress(RecursionError, ValueError):
        value = json.loads(encoded)
        if isinstance(value, str):
            return text_result(value)
        if isinstance(value, dict) and depth_within(value, STRUCTURED_DEPTH):
            result["structuredContent"] = value
    return result
