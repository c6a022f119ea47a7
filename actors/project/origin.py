"""Where a draft comes from, which decides what it may replace (rule L8)."""

from typing import Literal

import msgspec

Editor = Literal["console", "mcp"]


class Origin(msgspec.Struct, frozen=True, kw_only=True):
    edited_in: Editor | None = None  # None for a project's own folder
    based_on: int | None = None  # the number of the version that must still be active
    force: bool = False
