"""A project as it was published."""

import msgspec

from actors.project.model import Config
from actors.project.origin import Editor


class Version(msgspec.Struct, frozen=True):
    id: int
    number: int | None  # None for a draft, which only a test run uses
    digest: str
    config: Config
    copy_of: int | None = None  # the number that a rollback went back to
    edited_in: Editor | None = None
