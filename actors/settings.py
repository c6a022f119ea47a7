"""Every bound that the runtime keeps, by name. Times are microseconds."""

import os

import msgspec

from fairlane.durations import DAY, MINUTE, SECOND
from fairlane.worker import wire

MEGABYTE = 1 << 20
DURATIONS = (
    "slice",
    "grace",
    "lease",
    "boundary_timeout",
    "worker_idle_timeout",
    "yield_timeout",
    "retention",
)


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    slots: int = 64
    slice: int = SECOND
    test_slots: int = 16
    grace: int = 30 * SECOND
    retention: int = 30 * DAY
    lease: int = 10 * SECOND  # of a node on PostgreSQL

    body_bytes: int = 10 * MEGABYTE
    json_depth: int = 200
    requests_in_flight: int = 10_000
    project_bytes: int = 32 * MEGABYTE
    answer_bytes: int = 10 * MEGABYTE
    snapshot_bytes: int = 64 * MEGABYTE
    log_bytes: int = MEGABYTE

    worker_memory_bytes: int = 1024 * MEGABYTE
    boundary_timeout: int = MINUTE
    worker_idle_timeout: int = 5 * MINUTE
    workers_per_version: int = max(1, min(4, (os.cpu_count() or 1) - 1))
    parked_runs: int = 256  # waiting runs whose greenlets an environment's workers keep
    key_window: int = 128  # queued runs that a key keeps in memory
    journal_page: int = 2000
    idle_workers: int = 64

    # For tenants that are not trusted.
    scratch_bytes: int = 256 * MEGABYTE
    package_bytes: int = 1024 * MEGABYTE
    yield_timeout: int = 2 * MINUTE

    def worker_limits(self) -> wire.Limits:
        return wire.Limits(self.answer_bytes, self.log_bytes, self.snapshot_bytes, self.worker_memory_bytes)
