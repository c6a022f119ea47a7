"""The store's promises, on each database."""

import contextlib

import pytest
import trio

from actors.ports import StoreFailed
from actors.refusals import Refusal
from actors.store import catalog, lookups
from actors.store.log import Store
from actors.store.postgres.address import Address
from actors.store.postgres.database import Postgres
from actors.store.schema import migrate
from actors.store.sqlite import Sqlite
from gateway.endings import ended_between
from tests.support.postgres import make_tables

PUT = "INSERT INTO dataset_rows VALUES (?, ?, ?, ?)"
KEYS = "SELECT key FROM dataset_rows ORDER BY key"


@pytest.fixture(params=["sqlite", "postgresql"])
def opened(request, tmp_path):
    address = Address(request.getfixturevalue("url")) if request.param == "postgresql" else None

    @contextlib.asynccontextmanager
    async def open_database():
        with contextlib.closing(await Postgres.open(address) if address else Sqlite(tmp_path / "db")) as each:
            await migrate(each, 0)
            yield each

    return open_database


@contextlib.asynccontextmanager
async def running(opened):
    async with opened() as database, trio.open_nursery() as nursery:
        store = Store(database)
        nursery.start_soon(store.run)
        yield store
        nursery.cancel_scope.cancel()


@pytest.mark.rule("D1")
async def test_reads_see_what_is_written_and_only_a_commit_keeps_it(opened):
    async with opened() as database:
        await database.write([(PUT, (1, "d", b"kept", b""))])
        await database.commit()
        await database.write([(PUT, (1, "d", b"lost", b""))])
        assert await database.read(KEYS, ()) == [(b"kept",), (b"lost",)]
        assert await database.report(lambda query: query(KEYS, ())) == [(b"kept",)]
    async with opened() as database:
        assert await database.read(KEYS, ()) == [(b"kept",)]


@pytest.mark.rule("D6")
async def test_odd_and_large_values_come_back_unchanged_and_in_order(opened):
    texts = sorted(
        ["", "\0", "\0\0", "\1", "\1\1", "\1\2", "a\0b", "B", "a", "é", "'?", "😀"], key=str.encode
    )
    rows = [(2**63 - 1, text, bytes(range(256)), b"") for text in texts]
    rows.append((-(2**63), "😀😀", b"", bytes(range(256)) * 50_000))
    async with running(opened) as store:
        for row in reversed(rows):
            store.append(PUT, *row)
        assert await store.read("SELECT * FROM dataset_rows ORDER BY dataset") == rows


async def test_sums_and_truths_are_integers(opened):
    async with running(opened) as store:
        for number in range(20_000):  # more than a socket's buffers hold, in one batch
            store.append(PUT, number, "d", b"", b"")
        [row] = await store.read("SELECT sum(environment), count(*) > 1, min(environment) FROM dataset_rows")
        assert repr(row) == "(199990000, 1, 0)"
        assert await catalog.last_id(store) == 0


async def test_a_refused_row_fails_its_whole_commit(opened):
    with pytest.RaisesGroup(StoreFailed, flatten_subgroups=True):
        async with running(opened) as store:
            for key in (b"a", b"b", b"b"):
                store.append(PUT, 1, "d", key, b"")
            await trio.sleep_forever()
    async with running(opened) as store:
        assert await store.read(KEYS) == []


async def test_data_of_a_later_format_is_refused(opened):
    async with running(opened) as store:
        store.append("UPDATE installation SET format = 99")
        await store.flushed()
    with pytest.raises(Refusal, match="later Fairlane"):
        async with opened():
            pass


async def test_a_database_that_cannot_serve_is_refused_with_its_cause(postgres):
    foreign = postgres.new_database()
    postgres.query(foreign, "CREATE TABLE events (id int)")
    causes = {
        "mysql://secret@127.0.0.1/x": "must be a URL like",
        postgres.url("missing"): 'database "missing" does not exist',
        postgres.url("postgres"): "cannot make the tables",
        foreign: "an empty database",
        postgres.new_database("ENCODING 'LATIN1' TEMPLATE template0"): "encoding is LATIN1",
    }
    for url, cause in causes.items():
        with pytest.raises(Refusal, match=cause) as refused:
            await make_tables(url)
        assert "secret" not in refused.value.message


async def test_a_databases_own_timeouts_do_not_end_the_logs_session(postgres, url):
    for setting in ("statement_timeout", "idle_session_timeout"):
        postgres.query(url, f"ALTER DATABASE {url.rpartition('/')[2]} SET {setting} = '5min'")
    with contextlib.closing(await Postgres.open(Address(url))) as database:
        sql = "SELECT current_setting('statement_timeout'), current_setting('idle_session_timeout')"
        assert await database.read(sql, ()) == [("0", "0")]


async def test_a_report_does_not_fail_for_a_connection_that_was_dropped_while_idle(postgres, url):
    def process(query):
        return query("SELECT pg_backend_pid()", ())[0][0]

    with contextlib.closing(await Postgres.open(Address(url))) as database:
        first = await database.report(process)
        assert await database.report(process) == first
        postgres.query(url, f"SELECT pg_terminate_backend({first}, 5000)")
        assert await database.report(process) != first


async def test_many_keys_are_found_by_index_though_the_plan_was_made_for_an_empty_table(url):
    lookup = "SELECT value FROM dataset_rows WHERE environment = ? AND dataset = ? AND key"
    keys = [b"%d" % n for n in range(20)]
    fetched = "SELECT idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = 'dataset_rows'"
    with contextlib.closing(await Postgres.open(Address(url))) as database:
        await migrate(database, 0)
        store = Store(database)
        assert await lookups.each(store, lookup, (1, "rows"), keys) == {}
        for n in range(1, 2000):
            store.append(PUT, 1, "rows", b"%d" % n, b"%d" % n)
        assert await lookups.each(store, lookup, (1, "rows"), keys) == {key: key for key in keys[1:]}
        assert await store.read(fetched) == [(len(keys) - 1,)]


async def test_the_latest_endings_are_found_without_reading_the_earlier_ones(url):
    fill = (
        "INSERT INTO runs (id, environment, script, source, lane, event, depth, state, queued_at, ended_at,"
        " changed) SELECT n, 1, 'job', 'manual', 'manual', n, 0, 'succeeded', n, n, n"
        " FROM generate_series(1, 30000) AS n"
    )
    blocks = "SELECT pg_stat_get_xact_blocks_fetched('runs_by_change'::regclass)"

    def read(query):
        [(before,)] = query(blocks, ())
        return ended_between(query, {1}, 29_997, 29_999), query(blocks, ())[0][0] - before

    with contextlib.closing(await Postgres.open(Address(url))) as database:
        await migrate(database, 0)
        home = "INSERT INTO environments VALUES (1, 'shop', 'prod', 0, NULL)"
        await database.write([(home, ()), (fill, ()), ("ANALYZE runs", ())])
        await database.commit()
        ended, fetched = await database.report(read)
    assert ended == [29_998, 29_999]
    assert 0 < fetched < 30
