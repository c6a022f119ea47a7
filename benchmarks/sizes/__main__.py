"""Time every feature at two sizes, on both databases. Exits 1 if one grows faster than its job."""

import argparse
import sys

from benchmarks.isolation import run_isolated
from benchmarks.options import names_from
from benchmarks.report import format_figure, format_table
from benchmarks.results import describe_machine
from benchmarks.sizes import bodies, calls, projects, traffic
from benchmarks.sizes.trial import Subject, Timing, Trial

SUBJECTS = {
    "bodies": bodies.BODIES,
    "scripts": projects.SCRIPTS,
    "events": traffic.EVENTS,
    "rows": calls.ROWS_OF_A_DATASET,
    "calls": calls.CALLS_OF_A_RUN,
    "state": calls.STATE,
    "tenants": projects.TENANTS,
}
DATABASES = ("sqlite", "postgresql")
FACTOR = 10
# The most that a time may grow with ten times the size. Indexes and the machine's noise need some room.
MOST_GROWTH, MOST_IF_FLAT = 15, 3


def timings(name: str, database: str, size: int) -> list[Timing]:
    with Trial.on(database, name) as trial:
        return list(SUBJECTS[name].measure(trial, size))


def too_steep(small: Timing, large: Timing) -> bool:
    return large.seconds > small.seconds * (MOST_IF_FLAT if small.flat else MOST_GROWTH)


def both_sizes(name: str, database: str) -> list[tuple[Timing, Timing]]:
    """A slow moment of the machine can look like steep growth, so that gets a second trial."""
    sizes = SUBJECTS[name].large // FACTOR, SUBJECTS[name].large
    columns = [timings(name, database, size) for size in sizes]
    if any(map(too_steep, *columns)):
        columns = [
            [min(pair, key=lambda each: each.seconds) for pair in zip(first, again, strict=True)]
            for first, again in zip(columns, (timings(name, database, size) for size in sizes), strict=True)
        ]
    return list(zip(*columns, strict=True))


def line(subject: Subject, pairs: tuple[tuple[Timing, Timing], ...]) -> list[str]:
    cells = [
        f"{format_figure(small.seconds * 1000)} / {format_figure(large.seconds * 1000)}"
        + " TOO STEEP" * too_steep(small, large)
        for small, large in pairs
    ]
    return [f"{subject.large:,} {subject.unit}", pairs[0][0].interface, pairs[0][0].title, *cells]


def measure(names: list[str], databases: list[str]) -> bool:
    lines, passed = [], True
    for name in names:
        for pairs in zip(*(both_sizes(name, each) for each in databases), strict=True):
            lines.append(line(SUBJECTS[name], pairs))
            passed &= not any(too_steep(*pair) for pair in pairs)
        print(f"{name}: done", file=sys.stderr)
    table = format_table(("Large size", "Interface", "Timed", *databases), lines)
    print(f"{describe_machine()}. Milliseconds at a tenth of the size / at the large size.\n\n{table}")
    return passed


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sizes", description=__doc__)
    add = parser.add_argument
    add("--only", type=names_from(SUBJECTS), default=list(SUBJECTS), help=", ".join(SUBJECTS))
    add("--databases", type=names_from(DATABASES), default=list(DATABASES), help=", ".join(DATABASES))
    arguments = parser.parse_args()
    run_isolated(Trial.install, lambda: measure(arguments.only, arguments.databases))


if __name__ == "__main__":
    main()
