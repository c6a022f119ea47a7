"""Each query is written once, so PostgreSQL must take all of them, and answer as SQLite does."""

import ast
import contextlib
import importlib
import re
from collections import Counter
from pathlib import Path

import psycopg
import pytest
import trio

from actors.store.postgres import dialect
from actors.store.postgres.address import Address
from sim.generator import generate
from sim.playing import play
from sim.scenario.model import parse
from sim.world.disk import Disk, Handle
from tests.support.postgres import make_tables

ROOT = Path(__file__).parents[2]
SQLITE_ONLY = ("gateway/backups.py", "actors/store/sqlite.py", "gateway/cluster/migration.py")
STATEMENT = re.compile(r"SELECT .* FROM \w|INSERT .*INTO \w|UPDATE \w+ SET |DELETE FROM \w|WITH \w+")
# Beginnings that their callers complete.
ENDINGS = {
    r"(?<=WHERE )([\w.]+)$": r"\1 IN (?)",
    r" AND$": "",
    r"(?<=AND )(key|digest)$": r"\1 = ?",
    r"^(WITH RECURSIVE .*NOT NULL\))$": r"\1 SELECT 1",
}


def whole_texts(node):
    """Texts that are a value by themselves, and no part of a longer one."""
    if isinstance(node, ast.JoinedStr | ast.BinOp | ast.Constant):
        yield node
    else:
        for child in ast.iter_child_nodes(node):
            yield from whole_texts(child)


def statements():
    """Those that depend on a function's arguments are left to the tests that run them."""
    for path in sorted([*ROOT.glob("actors/**/*.py"), *ROOT.glob("gateway/**/*.py")]):
        name, source = path.relative_to(ROOT), path.read_text()
        if str(name) in SQLITE_ONLY or not re.search("SELECT |INSERT |UPDATE |DELETE FROM", source):
            continue
        module = importlib.import_module(".".join(name.with_suffix("").parts))
        for node in whole_texts(ast.parse(source)):
            if re.search("SELECT|INSERT|UPDATE|DELETE", ast.unparse(node)):
                with contextlib.suppress(NameError):
                    text = eval(ast.unparse(node), vars(module))
                    if isinstance(text, str) and STATEMENT.match(text):
                        for open_end, ending in ENDINGS.items():
                            text = re.sub(open_end, ending, text)
                        yield f"{name}:{node.lineno}", text


def test_postgresql_can_prepare_every_statement(url):
    trio.run(make_tables, url)
    found = list(statements())
    with psycopg.connect(url) as connection:
        results = [(place, connection.pgconn.prepare(b"", dialect.translate(sql))) for place, sql in found]
        refused = [f"{place}: {each.error_message.decode()}" for place, each in results if each.error_message]
    assert not refused, "\n".join(refused)
    assert len(found) > 60


@pytest.fixture
def mirrored(url, monkeypatch):
    """Whatever a simulated disk is told, PostgreSQL is told too. Gives the queries that it answered."""
    trio.run(make_tables, url)
    address, differences, asked = Address(url), [], Counter()
    writer, reader = address.connect_blocking(), address.connect_blocking()
    tables = reader.run_blocking([("SELECT tablename::text FROM pg_tables WHERE schemaname = 'public'", ())])
    write, read, report, flush, cut_off = Handle.write, Handle.read, Handle.report, Disk.flush, Disk.cut_off

    def compare(session, sql, parameters, rows):
        theirs, arranged = session.run_blocking([(sql, parameters)]), list if "ORDER BY" in sql else Counter
        asked[sql] += 1
        if repr(rows) != repr(theirs) and arranged(map(repr, rows)) != arranged(map(repr, theirs)):
            differences.append((sql, parameters, rows, theirs))
        return rows

    async def write_both(handle, changes):
        await write(handle, changes)
        writer.run_blocking(
            [("BEGIN", ()), *(each for each in changes if not dialect.defines_tables(each[0]))]
        )

    async def read_both(handle, sql, parameters):
        return compare(writer, sql, parameters, await read(handle, sql, parameters))

    async def report_both(handle, function):
        return await report(
            handle, lambda query: function(lambda *both: compare(reader, *both, query(*both)))
        )

    def flush_both(disk):
        writer.run_blocking([("COMMIT", ())])
        flush(disk)

    def cut_off_both(disk):
        cut_off(disk)
        writer.run_blocking([("ROLLBACK", ())])

    for name, both in {"write": write_both, "read": read_both, "report": report_both}.items():
        monkeypatch.setattr(Handle, name, both)
    monkeypatch.setattr(Disk, "flush", flush_both)
    monkeypatch.setattr(Disk, "cut_off", cut_off_both)

    def play_on_both(seed):
        writer.run_blocking([("SET synchronous_commit = off", ())])
        writer.run_blocking([(f"DELETE FROM {table}", ()) for (table,) in tables])
        table = generate(seed)
        table["faults"] = [
            each for each in table["faults"] if each["kind"] != "bad_snapshots"
        ]  # SQLite's own
        assert play(parse(table)).violations == [], seed
        assert differences == [], seed
        return asked

    yield play_on_both
    writer.close()
    reader.close()


def test_postgresql_answers_simulated_work_as_sqlite_does(mirrored):
    for seed in range(1, 13):
        asked = mirrored(seed)
    assert len(asked) > 25
