"""Many lookups by key in one query, which on PostgreSQL is one round trip."""

from collections.abc import Sequence
from typing import Any

from actors.store.log import Store

KEYS_PER_QUERY = 500


async def each(store: Store, lookup: str, parameters: Sequence[Any], keys: list[bytes]) -> dict[bytes, Any]:
    """What `lookup`, which ends with the key's column, finds for each key that has a row.

    Not with `IN`: where PostgreSQL expects few rows under the other columns, it reads them all.
    """
    found: dict[bytes, Any] = {}
    for first in range(0, len(keys), KEYS_PER_QUERY):
        some = keys[first : first + KEYS_PER_QUERY]
        sql = f"SELECT column1, ({lookup} = column1) FROM (VALUES {', '.join(['(?)'] * len(some))}) AS wanted"
        found.update(row for row in await store.read(sql, *parameters, *some) if row[1] is not None)
    return found
