#!/usr/bin/env python3
"""Times lehmer beside PRPLL and CUDALucas on one card, checks the residues, and reports.

    compare.py measure LEHMER PRPLL CUDALUCAS --out FOLDER    writes speed.json and speed.log there
    compare.py report FOLDER/speed.json                       rewrites the table and the plot in docs/

`measure` saves after every run, and a run that fails stops no other. It ends with status 1 unless every row has all
four times and an equal residue.
"""

import argparse
import csv
import json
import math
import os
import random
import signal
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from functools import partial
from pathlib import Path
from typing import TextIO

import report
from processes import Record, RunError, Sensors
from programs import (
    TIMING_SECONDS,
    CudaLucas,
    Prpll,
    Trial,
    is_prime,
    iterations_in,
    likeliest_specs,
    program_path,
    prpll_shapes,
    time_lehmer,
)

ROOT = Path(__file__).resolve().parent.parent

# The exponents of every comparison, the wavefront first, with PRPLL's FP64 shapes for an H100 or H200.
FIXED_ROWS = {
    136279841: "512:15:512:414",
    82589933: "512:9:512:404",
    149000017: "512:16:512:404",
    77232917: "512:8:512:404",
    332220523: "1K:9:1K:404",
    57885161: "512:6:512:404",
    20996011: "256:9:256:404",
    6972593: "256:3:256:101",
    1257787: "256:1:256:101",
}


def random_primes(seed: int, count: int) -> list[int]:
    generator = random.Random(seed)
    primes: list[int] = []
    while len(primes) < count:
        n = generator.randrange(1_000_000, 400_000_000)
        if is_prime(n):
            primes.append(n)
    return primes


def new_row(exponent: int, drawn: bool) -> Record:
    """lehmer runs to an iteration whose residue is known, or else to one of CUDALucas's reports."""
    with (ROOT / "tests/data/ll-residues.tsv").open() as lines:
        table = csv.DictReader((line for line in lines if not line.startswith("#")), delimiter="\t")
        known = next((row for row in table if row["group"] == "long" and int(row["exponent"]) == exponent), None)
    interval = CudaLucas.interval(exponent)
    reports = max(2, round(iterations_in(TIMING_SECONDS, exponent, 1) / interval))
    return {
        "exponent": exponent,
        "random": drawn,
        "iterations": int(known["iterations"]) if known else reports * interval,
        "known-res64": known["res64"] if known else None,
        **{program: [] for program in report.NAMES},
    }


def outcome(action: Callable[[], Record | None]) -> Record:
    try:
        return action() or {}
    except (RunError, OSError, ValueError, KeyError) as error:
        return {"error": str(error)}


class Comparison:
    def __init__(self, options: argparse.Namespace, scratch: Path, log: TextIO) -> None:
        self.options = options
        self.scratch = scratch
        self.log = log
        self.started = time.monotonic()
        drawn = [] if options.only else random_primes(options.seed, options.random)
        if drawn:
            print(f"Seed {options.seed} draws", *drawn, flush=True)
        self.rows = {p: new_row(p, p in drawn) for p in [*(options.only or FIXED_ROWS), *drawn]}
        self.sensors = Sensors(scratch)
        self.results: Record = {
            "card": self.sensors.card,
            "date": date.today().isoformat(),
            "seed": options.seed if drawn else None,
            "rows": list(self.rows.values()),
        }

    def elapsed(self) -> float:
        return time.monotonic() - self.started

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def in_time(self, action: Callable[[], Record | None]) -> Record:
        return outcome(action) if self.elapsed() < self.options.seconds else {"error": "out of time"}

    def record(self, exponent: int, program: str, run: Record) -> None:
        self.rows[exponent][program].append(run)
        draft = self.options.out / "speed.json.new"
        draft.write_text(json.dumps(self.results, indent=1) + "\n")
        draft.replace(self.options.out / "speed.json")
        figure = run["error"][-200:] if "error" in run else f"{run[report.TIME]:.1f} us"
        print(f"{self.elapsed():5.1f} s {exponent:9} {program} {run.get('spec', '')} {figure}", flush=True)

    def peers_trials(self) -> tuple[list[Trial], list[Trial]]:
        """CUDALucas's and PRPLL's. Every row's likeliest shape comes before any row's second."""
        cudalucas: list[Trial] = []
        ranked: list[tuple[int, Trial]] = []
        shapes = prpll_shapes(self.options.prpll, self.new_folder())
        for p, row in self.rows.items():
            # Where its residue is on record already, two reports are enough for a time.
            iterations = 2 * CudaLucas.interval(p) if row["known-res64"] else row["iterations"]
            cudalucas.append(CudaLucas(self.options.cudalucas, p, iterations))
            specs = [FIXED_ROWS[p]] if p in FIXED_ROWS else likeliest_specs(shapes, p)[: self.options.shapes]
            if not specs:
                self.record(p, Prpll.name, {"error": "it lists no shape for the exponent"})
            ranked += [(rank, Prpll(self.options.prpll, p, spec)) for rank, spec in enumerate(specs)]
        return cudalucas, [trial for _, trial in sorted(ranked, key=lambda entry: entry[0])]

    def run_wave(self, trials: list[Trial]) -> None:
        """Prepares all at once, and times them one by one. None ends before the last, so that no exit disturbs one."""

        def prepare(trial: Trial) -> Record:
            return settled(trial, partial(trial.prepare, self.new_folder()))

        def settled(trial: Trial, action: Callable[[], Record | None]) -> Record:
            run = self.in_time(action)
            if "error" in run:
                for process in trial.processes:
                    process.kill()
            return run

        pool = ThreadPoolExecutor(len(trials))
        try:
            for trial, failure in zip(trials, list(pool.map(prepare, trials)), strict=True):
                run = failure or settled(trial, partial(trial.measure, self.sensors))
                self.record(trial.exponent, trial.name, {**trial.label(), **run})
        finally:
            for trial in trials:
                for process in trial.processes:
                    process.kill()
            pool.shutdown()
            for trial in trials:
                for process in trial.processes:
                    process.close(self.log)

    def run(self) -> None:
        try:
            # First and alone, so that its start-up and its memory are its own.
            for p, row in self.rows.items():
                arguments = ([self.options.lehmer], p, row["iterations"], self.new_folder(), self.sensors, self.log)
                # Both run in one directory, so that prp reads the tuning file that ll wrote.
                for subcommand in ("ll", "prp"):
                    self.record(p, f"lehmer-{subcommand}", self.in_time(partial(time_lehmer, *arguments, subcommand)))
            cudalucas, prpll = self.peers_trials()
            for trials, size in ((cudalucas, 2 * self.options.jobs), (prpll, self.options.jobs)):
                for first in range(0, len(trials), size):
                    self.run_wave(trials[first : first + size])
        finally:
            self.sensors.process.close(self.log)


def measure(options: argparse.Namespace) -> int:
    # A suspended peer would outlive a plain death of this process, and keep its memory on the card.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    options.out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, (options.out / "speed.log").open("w") as log:
        comparison = Comparison(options, Path(scratch), log)
        comparison.run()
    print(report.table(comparison.results))
    complete = all(
        report.residue_verdict(row) == "equal" and all(report.best(row, program) for program in report.NAMES)
        for row in comparison.rows.values()
    )
    return 0 if complete else 1


def write_report(options: argparse.Namespace) -> int:
    results = json.loads(options.results.read_text())
    report.write_table(results, options.docs / "performance.md")
    report.write_plot(results, options.docs / "speed.svg")
    return 0


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is less than 1")
    return int(text)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    modes = parser.add_subparsers(required=True)

    mode = modes.add_parser("measure", help="time the three programs")
    mode.set_defaults(action=measure)
    for program, name in (("lehmer", "lehmer"), ("prpll", "PRPLL"), ("cudalucas", "CUDALucas")):
        mode.add_argument(program, type=program_path, help=f"the path of {name}")
    mode.add_argument("--out", type=Path, required=True, metavar="FOLDER")
    mode.add_argument("--only", type=positive, action="append", metavar="P", help="this prime alone; may be repeated")
    mode.add_argument("--seed", type=int, default=random.SystemRandom().randrange(10**6), help="default: a new one")
    mode.add_argument("--random", type=int, default=10, metavar="N", help="how many exponents to draw (10)")
    mode.add_argument("--shapes", type=positive, default=3, metavar="N", help="PRPLL's tries at a drawn exponent (3)")
    cores = min(len(os.sched_getaffinity(0)), 16)
    mode.add_argument("--jobs", type=positive, default=cores, metavar="N", help="PRPLLs that wait on the card at once")
    mode.add_argument("--seconds", type=float, default=math.inf, help="start no run after this long")

    mode = modes.add_parser("report", help="rewrite the table and the plot")
    mode.set_defaults(action=write_report)
    mode.add_argument("results", type=Path, help="a speed.json")
    mode.add_argument("--docs", type=Path, default=ROOT / "docs", metavar="FOLDER")

    options = parser.parse_args()
    try:
        return int(options.action(options))
    except (OSError, ValueError) as error:
        parser.exit(2, f"compare.py: {error}\n")
    except KeyboardInterrupt:
        return 1


if __name__ == "__main__":
    sys.exit(main())
