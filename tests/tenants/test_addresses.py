"""The guard on addresses. Its resolver and dialler are stand-ins, so no dial leaves the test's own server."""

from ipaddress import ip_network

import httpcore
import pytest
import trio
from msgspec.structs import replace

from actors.calls.network import Network
from actors.confinement import addresses
from actors.ports import HttpRequest, MailFailed, NotSent
from actors.tenancy import management
from actors.triggers.mail import imap
from fairlane.durations import SECOND
from sim.mail.post_office import PostOffice
from sim.running import simulated
from sim.world import network
from sim.world.network import Answer
from tests.rules.projects import GET, project

pytestmark = pytest.mark.rule("X3")
PUBLIC, PRIVATE = "8.8.8.8", "10.0.0.5"
NOT_PUBLIC = """
    127.0.0.1 127.9.9.9 0.0.0.0 10.0.0.5 172.16.0.1 192.168.1.1 169.254.0.1 100.64.0.1 192.0.0.100 198.18.0.1
    192.0.2.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 fe80::1 fc00::1 fec0::1 ff0e::1 2001:db8::1 2001::1
    ::ffff:127.0.0.1 ::ffff:10.0.0.5 ::10.0.0.5 64:ff9b::10.0.0.5 64:ff9b:1::1 2002:a00:5::
"""


class Outside:
    """Gives its answers in turn, and the last for ever."""

    def __init__(self, *answers, port=None):
        self.answers, self.port, self.dialled = list(answers), port, []

    async def resolve(self, host):
        return self.answers.pop(0) if len(self.answers) > 1 else self.answers[0]

    async def dial(self, address, port=None):
        self.dialled.append(address)
        if self.port is None:
            raise OSError("nobody answers")
        return await httpcore.TrioBackend().connect_tcp("127.0.0.1", self.port)


async def dialled(*found, allow=()):
    outside = Outside(found)
    with pytest.raises(OSError):
        await addresses.connect("name.test", tuple(map(ip_network, allow)), outside.dial, outside.resolve)
    return outside.dialled


async def test_only_public_and_allowed_addresses_are_dialled():
    public = [PUBLIC, "2600::1", "64:ff9b::808:808"]

    assert await dialled(*NOT_PUBLIC.split()) == []
    assert await dialled(*NOT_PUBLIC.split(), *public) == public
    assert await dialled("10.0.1.5", "::ffff:10.0.0.5", "fc00::1", allow=["10.0.0.0/24"]) == [PRIVATE]


async def test_a_silent_address_gives_way_to_the_next(autojump_clock):
    async def dial(address):
        await trio.sleep(60)
        return address

    assert await addresses.connect("name.test", (), dial, Outside(["2600::1", PUBLIC]).resolve) == PUBLIC


async def test_each_connection_is_judged_on_its_own_answer_and_none_is_borrowed(service):
    port = int(service.url.rpartition(":")[2])
    outside = Outside([PRIVATE], [PRIVATE], [PUBLIC], [PRIVATE], port=port)
    real = Network(outside.resolve, outside.dial)
    # The URL is the stand-in's too, in case the guard were left out altogether.
    request = HttpRequest("GET", f"http://localhost:{port}/judged", {}, b"", 30 * SECOND, 1000, allowed=())
    closing = replace(request, headers={"connection": "close"})

    assert (await real.send(replace(request, allowed=(ip_network(PRIVATE),)))).status == 200
    with pytest.raises(NotSent, match="localhost has no public address"):
        await real.send(request)
    assert (await real.send(closing)).status == 200
    with pytest.raises(NotSent, match="localhost has no public address"):
        await real.send(request)

    assert outside.dialled == [PRIVATE, PUBLIC]
    assert [each.headers["host"] for each in service.seen("/judged")] == [f"localhost:{port}"] * 2


EVERY_WAY_OUT = """
[connections.erp]
url = "https://erp.example"
auth = { kind = "oauth2", token_url = "https://login.example/token", client_id = "me", secret = "KEY" }

[mailboxes.box]
host = "imap.example"
user = "me"
auth = { kind = "oauth2", token_url = "https://post.example/token", client_id = "me", secret = "KEY", refresh_token = "KEY" }

[[scripts.job.triggers]]
kind = "email_in"
mailbox = "box"

[[scripts.job.triggers]]
kind = "event"
connection = "erp"
subscribe = { method = "POST", path = "/hooks", json = { url = "{url}" }, id = "id" }
unsubscribe = { method = "DELETE", path = "/hooks/{id}" }
"""  # noqa: E501


@pytest.fixture
def left(monkeypatch):
    """What reaches the simulator's network and post office."""
    found = []

    def noting(original):
        return lambda self, what: found.append(what) or original(self, what)

    monkeypatch.setattr(network.Network, "send", noting(network.Network.send))
    monkeypatch.setattr(PostOffice, "open", noting(PostOffice.open))
    return found


@simulated()
async def test_every_way_out_of_an_untrusted_tenant_is_guarded_and_removal_unsubscribes(sim, left):
    moved = Answer(status=302, headers={"location": "https://moved.example/"})
    sim.connection("erp", lambda request: moved if request.method == "GET" else {"id": "7"})
    sim.connection("", lambda _: {"access_token": "token", "token_type": "bearer"})
    with sim.machine.connection() as node:
        await management.add(node, "default", False, {"allow": [PRIVATE]})
        await sim.publish(project(EVERY_WAY_OUT, job=GET), {"KEY": "secret"})
        await sim.finish(await sim.start("job"))
        assert await management.remove(node, "default") == []

    hosts = {getattr(each, "host", None) or each.url.split("/")[2] for each in left}
    assert hosts == {f"{name}.example" for name in ("erp", "login", "post", "imap", "moved")}
    assert {each.allowed for each in left} == {(ip_network(PRIVATE),)}
    assert (left[-1].method, left[-1].url) == ("DELETE", "https://erp.example/hooks/7")

    account = next(each for each in left if hasattr(each, "host"))
    for found, cause in (("10.9.9.9", "imap.example has no public address"), (PRIVATE, "nobody answers")):
        outside = Outside([found])
        with pytest.raises(MailFailed, match=cause):
            await imap.connect(account, outside.resolve, outside.dial)
        assert outside.dialled == [PRIVATE] * (found == PRIVATE)
