"""A Host as a process: its socket, its step threads, its timer, and its ties to the server's life."""

import fcntl
import gc
import importlib
import os
import resource
import select
import signal
import socket
import sys
import time

import msgspec

from fairlane import snapshot
from fairlane.worker import logs, wire
from fairlane.worker.calls import StepCall
from fairlane.worker.folders import Folders
from fairlane.worker.host import Host
from fairlane.worker.modules import Project
from fairlane.worker.scope import current
from fairlane.worker.step_runner import StepScope
from fairlane.worker.threads import StepThreads

INTERRUPT_SECONDS = 0.01
TURNS_PER_FLUSH = 32  # the server works on one batch of calls while the next is made
YOUNG_OBJECTS = 10_000  # so that most runs end before a collection has to look at their modules
OLDER_AFTER = 1  # collections; the modules of runs that waited are old garbage, and would pile up
_RESERVED_BYTES = 3 << 30
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


class Worker:
    def __init__(self, server: socket.socket, folder: str) -> None:
        self._server = server
        self._reader = wire.FrameReader(msgspec.msgpack.Decoder(list[wire.ToWorker]), limit=1 << 32)
        self._outbox: list[wire.ToServer] = [wire.Alive()]
        self._interrupted = False
        messages: list[wire.ToWorker] = []
        if not select.select([server], [], [], 0)[0]:  # started ahead of need, probably to continue runs
            snapshot.preload()
        while not messages:
            messages = self._receive()
        load, *rest = messages
        assert isinstance(load, wire.Load)
        _unpack(load.files, os.path.join(folder, load.folder))
        self._flush()  # from here on, an end may be the project's fault
        if load.packages:
            importlib.import_module("fairlane.worker.packages").use(load.packages)
        self._threads = StepThreads(self._run_step)
        self._folders = Folders(os.getcwd())
        self._folders.install()
        clock = time.time_ns
        self._host: Host = Host(
            Project(load.files, os.getcwd()),
            load.limits,
            clock=lambda: clock() // 1000,
            entropy=os.urandom,
            send=self._outbox.append,
            execute=self._threads.execute,
        )
        # Threads that a step starts itself get the steps' modules and secrets.
        type(current).scope = StepScope(self._host.steps.modules, self._host.steps.secrets, None)
        current.scope = None
        logs.capture_standard_streams()
        self._watch_resources()
        for message in rest:
            self._host.receive(message)

    def serve(self) -> None:
        host, threads = self._host, self._threads
        poller = select.poll()
        poller.register(self._server, select.POLLIN)
        poller.register(threads.bell, select.POLLIN)
        while True:
            while threads.ended:
                host.step_ended(threads.ended.popleft())
            if host.ready:
                self._flush()  # what a step did must not be lost with a script that then kills the worker
            self._interrupted = False
            for _ in range(min(len(host.ready), TURNS_PER_FLUSH)):
                host.advance()
                if self._interrupted:
                    break
            self._flush()
            threads.listening = True
            threads.dispatch()
            events = poller.poll(0 if host.ready or threads.ended else None)
            threads.listening = False
            for descriptor, _ in events:
                if descriptor == threads.bell:
                    os.read(threads.bell, 4096)
                else:
                    for message in self._receive():
                        host.receive(message)

    def _run_step(self, run: int, call: StepCall) -> wire.StepEnded:
        ended = self._host.steps.run(run, call)
        self._folders.come_home()
        return ended

    def _receive(self) -> list[wire.ToWorker]:
        data = self._server.recv(wire.RECEIVE_BYTES)
        if not data:
            raise ConnectionResetError
        return self._reader.feed(data)

    def _flush(self) -> None:
        if self._outbox:
            self._server.sendall(wire.frames(self._outbox))
            self._outbox.clear()

    def _watch_resources(self) -> None:
        """The timer counts CPU time, so an idle worker is never woken."""
        limit = self._host.limits.memory_bytes
        most = max(limit, _peak_memory())  # a new process inherits the peak of the server

        def interrupt(*_: object) -> None:
            if _peak_memory() > most:
                os._exit(wire.OUT_OF_MEMORY)
            self._interrupted = True
            self._host.interrupt()

        # The timer cannot stop one huge allocation. This can, with room for what is reserved but unused.
        _, hard = resource.getrlimit(resource.RLIMIT_DATA)
        if hard == resource.RLIM_INFINITY:
            resource.setrlimit(resource.RLIMIT_DATA, (2 * limit + _RESERVED_BYTES, hard))
        signal.set_wakeup_fd(self._threads.ring, warn_on_full_buffer=False)  # the signal may reach a step
        signal.signal(signal.SIGPROF, interrupt)
        signal.siginterrupt(signal.SIGPROF, False)
        signal.setitimer(signal.ITIMER_PROF, INTERRUPT_SECONDS, INTERRUPT_SECONDS)


def _peak_memory() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _RSS_UNIT


def _unpack(files: dict[str, bytes], folder: str) -> None:
    """Scripts read the project's other files by relative path, or beside `__file__`."""
    os.makedirs(folder, exist_ok=True)
    os.chdir(folder)
    unfinished = f".{os.getpid()}"  # another worker of this version may be unpacking, or reading
    for name, content in files.items():
        if not os.path.exists(name):
            os.makedirs(os.path.dirname(name) or ".", exist_ok=True)
            with open(unfinished, "wb") as file:
                file.write(content)
            os.replace(unfinished, name)


def _die_with_server(lifeline: int) -> None:
    """When the server's end of the pipe closes, the kernel kills this process and all that it started."""
    if sys.platform == "linux":
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    if select.select([lifeline], [], [], 0)[0]:
        os._exit(0)


def main(folder: str, channel: int, lifeline: int, *held: int) -> None:
    """`held` stay open until this process ends: a new server gets the data folder's lock only then."""
    for descriptor in (channel, lifeline, *held):
        os.set_inheritable(descriptor, False)
    _die_with_server(lifeline)
    serve(channel, folder)


def serve(channel: int, folder: str) -> None:
    # A service manager signals every process of the service, but the server decides when workers end.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: None)
    try:
        worker = Worker(socket.socket(fileno=channel), folder)
        gc.freeze()
        gc.set_threshold(YOUNG_OBJECTS, OLDER_AFTER, OLDER_AFTER)
        gc.enable()
        worker.serve()
    except ConnectionError:
        os.killpg(0, signal.SIGKILL)
