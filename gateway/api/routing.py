"""Declares a route once. Its checks and its part of the OpenAPI document both follow from the declaration.

    @route("POST", "/runs/{run}/continue", answer=Run)
    async def continue_run(caller: Caller, run: str, *, body: Input, wait: Wait = 0) -> object:
        '''The summary. What follows a blank line is the description.'''

Parameters that the path names come from it, and `{name:path}` may hold slashes. `body` is a msgspec Struct,
and the rest are the query. A handler returns JSON values or Structs in the shape of `answer`; or, to choose
the status and the headers itself, an `Answer` or a Quart `Response`.
"""

import inspect
import json
import re
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Literal, TypeVar

import msgspec
import msgspec.inspect

from actors.refusals import Refusal, suggestion
from fairlane.bodies import JSON
from gateway.answers import Answer

PREFIX = "/api/v1"
PLACEHOLDER = re.compile(r"\{(\w+)(:path)?\}")
SCOPE = ("tenant", "env")  # every route takes these, and Caller reads them

Method = Literal["GET", "POST", "PUT", "PATCH", "DELETE"]
Handler = TypeVar("Handler", bound=Callable[..., Awaitable[object]])


class Route(msgspec.Struct, frozen=True, kw_only=True):
    method: Method
    path: str
    handler: Callable[..., Awaitable[object]]
    parameters: dict[str, inspect.Parameter]  # of the path and the query
    body: type[msgspec.Struct] | None
    answer: Any
    status: int
    media_type: str
    operator_only: bool
    other_answers: Mapping[int, Any]

    @property
    def path_names(self) -> list[str]:
        return [name for name, _ in PLACEHOLDER.findall(self.path)]

    def arguments(self, path: Mapping[str, str], query: Mapping[str, str]) -> dict[str, Any]:
        """An unknown parameter is refused, or a misspelt filter would select everything."""
        known = [*SCOPE, *(name for name in self.parameters if name not in path)]
        for name in query:
            if name not in known:
                raise Refusal("BAD_REQUEST", f"this route has no parameter {name}{suggestion(name, known)}")
        given, values = {**query, **path}, {}
        for name, parameter in self.parameters.items():
            if name in given:
                values[name] = _read(name, given[name], parameter.annotation)
            elif parameter.default is parameter.empty:
                raise Refusal("BAD_REQUEST", f"this route needs the parameter {name}")
        return values

    def answered(self, value: object) -> Answer:
        text = json.dumps(value, default=msgspec.to_builtins)  # msgspec refuses half of a surrogate pair
        return Answer(self.status, {"content-type": JSON}, text.encode())


DECLARED: list[Route] = []


def route(
    method: Method,
    path: str,
    *,
    answer: Any,
    status: int = 200,
    media_type: str = JSON,
    operator_only: bool = False,
    other_answers: Mapping[int, Any] | None = None,  # by status, where they are not the usual errors
) -> Callable[[Handler], Handler]:
    def declare(handler: Handler) -> Handler:
        assert handler.__doc__, f"{method} {path} needs a summary"
        parameters = dict(inspect.signature(handler).parameters)
        del parameters["caller"]
        body = parameters.pop("body", None)
        DECLARED.append(
            Route(
                method=method,
                path=path,
                handler=handler,
                parameters=parameters,
                body=body.annotation if body else None,
                answer=answer,
                status=status,
                media_type=media_type,
                operator_only=operator_only,
                other_answers=other_answers or {},
            )
        )
        return handler

    return declare


def _read(name: str, text: str, kind: Any) -> Any:
    if "\0" in text:  # PostgreSQL's text cannot hold one
        raise Refusal("BAD_REQUEST", f"{name} holds a NUL character")
    try:
        return msgspec.convert(text, kind, strict=False)
    except msgspec.ValidationError as error:
        if choices := _choices(msgspec.inspect.type_info(kind)):
            raise Refusal("BAD_REQUEST", f"{text!r} is not a {name}{suggestion(text, choices)}") from None
        raise Refusal("BAD_REQUEST", f"{name} is wrong: {error}") from None


def _choices(kind: msgspec.inspect.Type) -> list[str]:
    match kind:
        case msgspec.inspect.Metadata():
            return _choices(kind.type)
        case msgspec.inspect.UnionType():
            return [choice for each in kind.types for choice in _choices(each)]
        case msgspec.inspect.LiteralType():
            return [str(value) for value in kind.values]
    return []
