"""Mailboxes on a real Dovecot, read by a real server."""

import contextlib
import json
import signal
import socket
from email.message import EmailMessage

import pytest
import trio
from msgspec.structs import replace

from actors.ports import MailAccount, MailFailed
from actors.triggers.mail.imap import connect
from fairlane.durations import HOUR, MILLISECOND, MINUTE
from tests.support.dovecot import MISSING, PROGRAM, Dovecot
from tests.support.projects import Project
from tests.support.waiting import PATIENCE, until

pytestmark = [pytest.mark.rule("T6"), pytest.mark.skipif(PROGRAM is None, reason=MISSING)]

INBOX = Project(
    """
    [mailboxes.invoices]
    host = "127.0.0.1"
    user = "$USER"
    ca_file = "ca.pem"
    $SETTINGS

    [[scripts.read.triggers]]
    kind = "email_in"
    mailbox = "invoices"
    """,
    read="""
    def main(event):
        mail = event.data
        files = {each["filename"]: each["content"].hex() for each in mail["attachments"]}
        return [event.source, mail["subject"], mail["text"].strip(), files]
    """,
)


@pytest.fixture(scope="module")
def dovecot():
    with Dovecot() as running:
        yield running


def letter(subject, text=b"Hello", charset="utf-8"):
    head = f"From: billing@example.com\r\nSubject: {subject}\r\nContent-Type: text/plain; charset={charset}"
    return head.encode() + b"\r\n\r\n" + text + b"\r\n"


def watch(server, account, more="", **secrets):
    settings = f'port = {account.server.tls_port}\nsecret = "PASSWORD"\n{more}'
    project = INBOX.filled(USER=account.user, SETTINGS=settings).add("ca.pem", account.server.certificate)
    return server.publish(project, **{"PASSWORD": account.password} | secrets)


def results(environment, last):
    """Of all runs, oldest first, once there is one for the subject `last`."""

    def found():
        runs = [environment.result_of(run["id"]) for run in reversed(environment.runs())]
        return any(result[1] == last for result in runs) and runs

    return until(found, f"a run for {last}")


def subjects(environment, last):
    return [result[1] for result in results(environment, last)]


def details(account, **changes):
    usual = MailAccount(
        host="127.0.0.1",
        port=account.server.tls_port,
        security="tls",
        authorities=account.server.certificate.decode(),
        user=account.user,
        credential=account.password,
        is_token=False,
        folder="INBOX",
        timeout=MINUTE,
        poll=HOUR,
    )
    return replace(usual, **changes)


def test_new_mail_runs_whatever_its_charset_and_stays_unread(server, dovecot):
    account, invoice = dovecot.account(), EmailMessage()
    invoice["Subject"] = "Rechnung für März"
    invoice.set_content("Anbei")
    invoice.add_attachment(b"%PDF\0\xff", "application", "pdf", filename="März.pdf")
    account.receive(letter("old"))
    environment = watch(server, account, 'poll = "1h"')

    account.receive(letter("hebrew", b"\xf9\xec\xe5\xed", "iso-8859-8-i"), invoice.as_bytes(), letter("last"))

    assert results(environment, "last") == [
        ["email_in", "hebrew", "שלום", {}],
        ["email_in", "Rechnung für März", "Anbei", {"März.pdf": b"%PDF\0\xff".hex()}],
        ["email_in", "last", "Hello", {}],
    ]
    with account.session() as imap:
        imap.select(readonly=True)
        assert imap.search(None, "UNSEEN", "RECENT")[1] == [b"1 2 3 4"]


def test_a_dropped_connection_and_a_restart_repeat_and_lose_nothing(serve, dovecot):
    account, server = dovecot.account(), serve()
    environment = watch(server, account)
    account.receive(letter("twin"), letter("twin"))
    assert account.user in dovecot.admin("kick", account.user)
    account.receive(letter("after the kick"))
    subjects(environment, "after the kick")

    server.end()
    account.receive(letter("while down"))
    server.start()

    assert subjects(environment, "while down") == ["twin", "twin", "after the kick", "while down"]
    until(lambda: account.connections() == 1, "one connection")
    assert server.end(signal.SIGTERM) == 0
    until(lambda: account.connections() == 0, "no connection")


def test_a_folder_that_is_made_anew_and_restored_runs_only_its_new_mail(server, dovecot):
    account = dovecot.account()
    with account.session() as imap:
        imap.create("Entw&APw-rfe")
    account.receive(*[letter("old")] * 5, folder="Entw&APw-rfe")
    environment = watch(server, account, 'folder = "Entwürfe"')
    account.receive(letter("taken"), folder="Entw&APw-rfe")
    subjects(environment, "taken")

    with account.session() as imap:
        imap.delete("Entw&APw-rfe")
        imap.create("Entw&APw-rfe")
    account.receive(letter("old"), letter("taken"), letter("new"), folder="Entw&APw-rfe")

    assert subjects(environment, "new") == ["taken", "new"]
    assert any("UIDVALIDITY" in (event["note"] or "") for event in environment.api("GET", "events"))


def test_a_refused_password_is_reported_by_publish_and_mail_waits_for_the_right_one(server, dovecot):
    account = dovecot.account()
    account.receive(letter("old"))
    environment = watch(server, account, PASSWORD="not-the-password")
    assert f"the login of {account.user} was refused" in environment.published["triggers"][0]["note"]
    assert "not-the-password" not in json.dumps(environment.published)

    account.receive(letter("meanwhile"))
    assert environment.command("secret", "set", "PASSWORD", stdin=account.password).returncode == 0

    assert subjects(environment, "meanwhile") == ["meanwhile"]


def test_a_message_that_the_server_cannot_read_does_not_hold_up_the_next(server, dovecot):
    account = dovecot.account()
    environment = watch(server, account)
    environment.api("POST", "mailboxes/invoices/off")
    account.receive(letter("before"), letter("damaged"), letter("after"))
    files = (dovecot.folder / "mail" / account.user / "Maildir" / "new").iterdir()
    next(path for path in files if b"damaged" in path.read_bytes()).chmod(0)

    environment.api("POST", "mailboxes/invoices/on")

    assert subjects(environment, "after") == ["before", "after"]
    [note] = [event["note"] for event in environment.api("GET", "events") if event["note"]]
    assert note.startswith("message 2 cannot be read")


def test_a_server_without_idle_is_polled(server):
    with Dovecot("imap_capability = IMAP4rev1") as plain:
        account = plain.account()
        environment = watch(server, account, 'poll = "50ms"')
        account.receive(letter("polled"))
        assert subjects(environment, "polled") == ["polled"]
        environment.api("POST", "mailboxes/invoices/off")


@pytest.mark.parametrize("security", ["tls", "starttls", "none"])
@pytest.mark.parametrize("password", ["plain-ascii", "pässwörd"])
async def test_each_kind_of_security_and_password_opens_the_folder(dovecot, security, password):
    account = dovecot.account(password)
    account.receive(letter("one"), letter("two"))
    port = dovecot.tls_port if security == "tls" else dovecot.port

    async with contextlib.aclosing(await connect(details(account, security=security, port=port))) as imap:
        assert [(await imap.listing(after))[1] for after in (0, 1, 2, 500)] == [[1, 2], [2], [], []]
        assert await imap.fetch([1, 2, 9], 60) == {1: letter("one")[:60], 2: letter("two")[:60]}


async def test_the_client_gives_its_name_and_a_missing_folder_brings_the_right_one(dovecot):
    account = dovecot.account()
    with account.session() as imap:
        imap.create("Work.Entw&APw-rfe")

    async with contextlib.aclosing(await connect(details(account, folder="entwürfe"))) as imap:
        with pytest.raises(MailFailed, match=r"its folders include Work\.Entwürfe$"):
            await imap.listing(0)

    until(lambda: "ID sent: name=Fairlane" in (dovecot.folder / "log").read_text(), "the name in the log")


async def test_an_access_token_is_sent_by_xoauth2(dovecot):
    account = dovecot.account("access-token")  # Dovecot checks a token as it does a password

    await (await connect(details(account, is_token=True))).aclose()
    with pytest.raises(MailFailed, match="was refused") as refused:
        await connect(details(account, is_token=True, credential="expired"))

    assert refused.value.login_refused
    assert f"user=<{account.user}>, method=XOAUTH2" in (dovecot.folder / "log").read_text()


@pytest.mark.parametrize("security", ["tls", "starttls"])
@pytest.mark.parametrize("wrong", [{"authorities": None}, {"host": "localhost"}], ids=["authority", "name"])
async def test_a_certificate_is_verified(dovecot, security, wrong):
    port = dovecot.tls_port if security == "tls" else dovecot.port
    with pytest.raises(MailFailed, match="certificate is not trusted"):
        await connect(details(dovecot.account(), security=security, port=port, **wrong))


async def test_mail_that_comes_just_before_idle_still_ends_the_wait(dovecot):
    account = dovecot.account()
    async with contextlib.aclosing(await connect(details(account))) as imap:
        await imap.listing(0)
        account.receive(letter("between"))
        with trio.fail_after(PATIENCE):
            await imap.wait(HOUR)
        assert (await imap.listing(0))[1] == [1]


async def test_a_silent_server_times_out_and_cancelling_ends_its_thread(dovecot):
    limiter = trio.to_thread.current_default_thread_limiter()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        silent = details(dovecot.account(), security="none", port=listener.getsockname()[1])
        with pytest.raises(MailFailed, match="no answer within 50ms"):
            await connect(replace(silent, timeout=50 * MILLISECOND))
        listener.accept()[0].close()

        async with trio.open_nursery() as nursery:
            nursery.start_soon(connect, replace(silent, timeout=HOUR))
            await trio.lowlevel.wait_readable(listener)
            with listener.accept()[0] as accepted:
                accepted.sendall(b"* OK ready\r\n")
                await trio.lowlevel.wait_readable(accepted)  # the thread now waits for an answer
                assert limiter.borrowed_tokens == 0
                nursery.cancel_scope.cancel()
                assert b"CAPABILITY" in accepted.recv(100)
                with trio.fail_after(PATIENCE, shield=True):
                    await trio.lowlevel.wait_readable(accepted)
                assert accepted.recv(100) == b""
