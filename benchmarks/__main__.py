"""Measure Fairlane and its peers side by side. Exits 1 if a trial fails or a "must" is missed."""

import argparse
import json
import sys

from benchmarks import BenchmarkError
from benchmarks.chart import draw_chart
from benchmarks.contenders import CONTENDERS, default_names
from benchmarks.contenders.temporal import Temporal
from benchmarks.isolation import run_isolated
from benchmarks.options import names_from, output_file
from benchmarks.report import format_figure, format_results
from benchmarks.results import Results, describe_machine
from benchmarks.workloads import WORKLOADS

DEFAULT_REPEATS = 3


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("--only", type=names_from(CONTENDERS), metavar="A,B", help=f"of {', '.join(CONTENDERS)}")
    add("--temporal", action="store_true", help="measure Temporal too")
    add("--workloads", type=names_from(WORKLOADS), metavar="A,B", help=f"of {', '.join(WORKLOADS)}")
    add("--repeats", type=int, default=DEFAULT_REPEATS, help=f"default: {DEFAULT_REPEATS}")
    add("--json", type=output_file, metavar="FILE", help="write every sample and verdict")
    add("--chart", type=output_file, metavar="FILE.svg", help="draw the medians and spreads")
    parser.set_defaults(only=default_names(), workloads=list(WORKLOADS))
    arguments = parser.parse_args()
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    if arguments.temporal and Temporal.name not in arguments.only:
        arguments.only.append(Temporal.name)
    return arguments


def install(names: list[str]) -> None:
    for name in names:
        CONTENDERS[name].install()


def run_trial(results: Results, name: str, workload: str) -> None:
    try:
        with CONTENDERS[name].fresh(workload) as system:
            figures = WORKLOADS[workload](system)
    except BenchmarkError as error:
        results.failures.append(f"{name}, {workload}: {error}")
        outcome = f"FAILED: {error}"
    else:
        results.add(name, figures)
        outcome = ", ".join(f"{row} {format_figure(figure)}" for row, figure in figures.items())
    print(f"{name:<14}{outcome}", file=sys.stderr)


def measure(arguments: argparse.Namespace) -> bool:
    results = Results(describe_machine(), {name: CONTENDERS[name].version() for name in arguments.only})
    for workload in arguments.workloads:
        for _ in range(arguments.repeats):
            # Taking turns spreads the machine's drift over all of them.
            for name in arguments.only:
                run_trial(results, name, workload)
    print(f"\n{format_results(results)}")
    if arguments.json:
        arguments.json.write_text(json.dumps(results.as_json(), indent=2) + "\n")
    if arguments.chart:
        arguments.chart.write_text(draw_chart(results))
    return results.passed()


def main() -> None:
    arguments = parse_arguments()
    run_isolated(lambda: install(arguments.only), lambda: measure(arguments))


if __name__ == "__main__":
    main()
