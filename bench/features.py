#!/usr/bin/env python3
"""Times lehmer's features through its command line, each beside a peer or a floor, as a Markdown table.

Each group has a time limit, and leaves what it does not use to those after it. A row that fails or runs out of time
says so, and the others go on; the status is then 1. The folders are made in TMPDIR, which should be on a real disk.
"""

import argparse
import itertools
import math
import os
import re
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple, TextIO

from processes import Process, Record, RunError, Sensors
from programs import PATIENCE_SECONDS, CudaLucas, is_prime, program_path, time_lehmer

STARTED = re.compile(r" of M\d+.*, on ")
RESUMED = re.compile(r", resumed at iteration \d+")
LAST_REPORT = re.compile(r"^M\d+ 100\.00% +(\d+)/.* ([\d.]+) us/iter")
CONTEXT_ONLY = """
import ctypes, time
start = time.monotonic()
cuda = ctypes.CDLL("libcuda.so.1")
assert cuda.cuInit(0) == 0 and cuda.cuDevicePrimaryCtxRetain(ctypes.byref(ctypes.c_void_p()), 0) == 0
print("context in", time.monotonic() - start, flush=True)
"""


class Queue(NamedTuple):
    first: int
    lines: int
    seconds: float  # After these it is stopped, and the lines that are done count.


@dataclass(frozen=True)
class Sizes:
    flags: tuple[str, ...]
    iterations: dict[int, int]  # Of a timing, for each of the four exponents, from the smallest up.
    queues: tuple[Queue, ...]
    bounds: tuple[int, int]


ON_CARD = Sizes(
    (),
    {387307: 50000, 2718319: 50000, 141421403: 5000, 1360500017: 1200},
    (Queue(3, 1000, 16), Queue(20500, 12, 4), Queue(91000, 5, 4)),
    (50000, 1000000),
)
ON_CPU = Sizes(
    ("--engine", "cpu"),
    {12301: 5000, 31721: 2000, 223711: 200, 2236111: 20},
    (Queue(3, 100, 5), Queue(3000, 1000, 1)),
    (500, 10000),
)


class Figures(NamedTuple):
    ours: str
    other: str
    other_is: str


class Case(NamedTuple):
    feature: str
    input: str
    measure: Callable[[], Figures]


def seconds(value: float) -> str:
    return f"{value:.2f} s"


def microseconds(value: float) -> str:
    return f"{value * 1e6:.1f} us"


def time_of_writing(size: int, folder: Path) -> float:
    block = memoryview(os.urandom(1 << 20))
    start = time.monotonic()
    with (folder / "floor").open("wb", buffering=0) as file:
        for done in range(0, size, len(block)):
            file.write(block[: size - done])
        os.fsync(file.fileno())
    return time.monotonic() - start


class Bench:
    """A method for each group gives its cases. A figure that several rows need is measured once."""

    def __init__(self, options: argparse.Namespace, scratch: Path, log: TextIO) -> None:
        self.sizes = ON_CPU if options.cpu else ON_CARD
        self.tiny, self.small, self.wavefront, self.huge = self.sizes.iterations
        self.lehmer = [options.lehmer, *self.sizes.flags]
        self.peer: Path | None = options.cudalucas
        self.scratch = scratch
        self.log = log
        self.sensors = Sensors(scratch)
        self.cleanup = ExitStack()  # Of the row in hand.
        self.trials: dict[tuple[object, ...], Record] = {}
        self.starts: dict[int, float] = {}
        self.context_seconds: float | None = 0 if options.cpu else None

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def launch(self, command: Sequence[object], folder: Path) -> Process:
        process = Process(command, folder)
        self.cleanup.callback(process.close, self.log)
        return process

    def whole_run(self, words: Sequence[object], folder: Path) -> float:
        process = self.launch([*self.lehmer, *words], folder)
        return process.finish(PATIENCE_SECONDS).moment - process.started

    def context(self) -> float:
        if self.context_seconds is None:
            process = self.launch([sys.executable, "-c", CONTEXT_ONLY], self.scratch)
            self.context_seconds = float(process.wait_for(re.compile(r"^context in (.+)"), PATIENCE_SECONDS)[1][1])
            process.finish(PATIENCE_SECONDS)
        return self.context_seconds

    def first_start(self, p: int) -> float:
        if p not in self.starts:
            process = self.launch([*self.lehmer, p], self.new_folder())
            self.starts[p] = process.wait_for(STARTED, PATIENCE_SECONDS)[0] - process.started
            process.kill()
            process.ends_within(PATIENCE_SECONDS)
        return self.starts[p]

    def trial(self, p: int, *flags: str) -> Record:
        """All share a folder, and so its tuning file."""
        if (p, flags) not in self.trials:
            iterations = self.sizes.iterations[p] // (3 if flags else 1)
            # Where the engine is given already, that one stands for any other.
            command = self.lehmer if "--engine" in flags and self.sizes.flags else [*self.lehmer, *flags]
            self.trials[p, flags] = time_lehmer(command, p, iterations, self.scratch, self.sensors, self.log)
        return self.trials[p, flags]

    def iteration(self, p: int, *flags: str) -> float:
        return float(self.trial(p, *flags)["us-per-iteration"]) * 1e-6

    def beside_iterations(self, ours: float, p: int, count: float) -> Figures:
        floor = self.context() + count * self.iteration(p)
        return Figures(seconds(ours), seconds(floor), f"floor: a CUDA context and {count:.0f} LL iterations")

    def start_up(self) -> Iterator[Case]:
        def measure(p: int) -> Figures:
            floor = self.context()
            return Figures(seconds(self.first_start(p)), seconds(floor), "floor: a CUDA context")

        for p in self.small, self.wavefront, self.huge:
            yield Case("Start-up, in an empty folder", f"M{p}", partial(measure, p))

    def resume(self) -> Iterator[Case]:
        def run_and_stop(p: int, folder: Path, sign: re.Pattern[str]) -> tuple[float, float, str]:
            process = self.launch([*self.lehmer, p], folder)
            running, _ = process.wait_for(sign, PATIENCE_SECONDS)
            time.sleep(0.5)  # The residue fills its words within 32 iterations.
            signalled = time.monotonic()
            process.stop()
            end, host_mib = process.finish(PATIENCE_SECONDS)
            card_mib = self.sensors.peak_memory_mib(process.started, end) or 0
            return running - process.started, end - signalled, f"host {host_mib:.0f} MiB, card {card_mib:.0f} MiB"

        def stop(p: int, folder: Path) -> Figures:
            _, stopping, memory = run_and_stop(p, folder, STARTED)
            floor = time_of_writing(p // 4, folder)
            return Figures(f"{seconds(stopping)}; {memory}", seconds(floor), "floor: writing and syncing P/4 bytes")

        def go_on(p: int, folder: Path) -> Figures:
            starting, _, memory = run_and_stop(p, folder, RESUMED)
            floor = f"{seconds(self.context())}; {p / 8 / 2**20:.0f} MiB"
            return Figures(f"{seconds(starting)}; {memory}", floor, "floor: a CUDA context; one residue")

        for p in self.wavefront, self.huge:
            folder = self.new_folder()
            yield Case("From SIGTERM to exit", f"M{p}", partial(stop, p, folder))
            yield Case("Resuming", f"M{p}", partial(go_on, p, folder))

    def scaling(self) -> Iterator[Case]:
        def measure() -> Figures:
            growth = self.huge * math.log(self.huge) / (self.wavefront * math.log(self.wavefront))
            base = self.iteration(self.wavefront)
            ours = f"{microseconds(self.iteration(self.huge))} at {self.trial(self.huge)['fft-length'] // 1024}K"
            return Figures(ours, microseconds(base * growth), f"floor: n log n from M{self.wavefront}'s")

        yield Case("An iteration", f"M{self.huge}", measure)

    def checks(self) -> Iterator[Case]:
        def checked(p: int) -> Figures:
            floor = 2 * self.iteration(p)
            return Figures(microseconds(self.iteration(p, "--checked")), microseconds(floor), "floor: two plain ones")

        def double(p: int) -> Figures:
            floor = self.iteration(p) + self.iteration(p, "--engine", "cufft")
            ours = self.iteration(p, "--double-check")
            return Figures(microseconds(ours), microseconds(floor), "floor: a plain one on each engine")

        for p in self.small, self.wavefront:
            yield Case("An iteration with `--checked`", f"M{p}", partial(checked, p))
            yield Case("An iteration with `--double-check`", f"M{p}", partial(double, p))

    def queue(self) -> Iterator[Case]:
        def measure(queue: Queue) -> Figures:
            folder = self.new_folder()
            primes = itertools.islice(filter(is_prime, itertools.count(queue.first)), queue.lines)
            (folder / "worktodo.txt").write_text("".join(f"Test={p}\n" for p in primes))
            process = self.launch(self.lehmer, folder)
            if not process.ends_within(queue.seconds):
                process.stop()
            process.finish(PATIENCE_SECONDS)
            if not (done := process.matches(LAST_REPORT)):
                raise RunError("no line was done in time")
            ours = f"{seconds(done[-1][0] - process.started)} for {len(done)} lines"
            floor = self.context() + sum(int(report[1]) * float(report[2]) * 1e-6 for _, report in done)
            return Figures(ours, seconds(floor), "floor: a CUDA context, and their iterations at the reported pace")

        for queue in self.sizes.queues:
            yield Case("A queue", f"{queue.lines} LL tests from {queue.first} up", partial(measure, queue))

    def proof(self) -> Iterator[Case]:
        folder = self.new_folder()

        def test() -> Figures:
            return self.beside_iterations(self.whole_run(["prp", self.tiny], folder), self.tiny, self.tiny)

        def verify() -> Figures:
            for file in folder.glob("proof-local/*.proof"):
                squarings = self.tiny >> int(file.stem.rpartition("-")[2])
                return self.beside_iterations(self.whole_run(["verify", file], folder), self.tiny, squarings)
            raise RunError("the test has left no proof")

        def certify(p: int, squarings: int) -> Figures:
            (folder / f"M{p}.cert").write_bytes(os.urandom(p // 8) + b"\0")
            (folder / "worktodo.txt").write_text(f"Cert=1,2,{p},-1,{squarings}\n")
            return self.beside_iterations(self.whole_run([], folder), p, squarings)

        yield Case("A PRP test with its proof", f"M{self.tiny}", test)
        yield Case("`verify`", f"M{self.tiny}", verify)
        squarings = 2 * self.sizes.iterations[self.wavefront]
        yield Case("A `Cert=` line", f"M{self.wavefront}", partial(certify, self.wavefront, squarings))

    def pm1(self) -> Iterator[Case]:
        b1, b2 = self.sizes.bounds

        def measure() -> Figures:
            ours = self.whole_run(["pm1", self.small, "--b1", b1, "--b2", b2], self.new_folder())
            bits, primes = b1 / math.log(2), b2 / (math.log(b2) - 1) - b1 / (math.log(b1) - 1)
            return self.beside_iterations(ours, self.small, bits + primes / 2)  # At best, a product covers two.

        yield Case("P-1 with its GCD", f"M{self.small}, B1 {b1}, B2 {b2}", measure)

    def cudalucas(self) -> Iterator[Case]:
        def start(trial: CudaLucas) -> Figures:
            ours = self.first_start(trial.exponent)
            began = time.monotonic()
            trial.prepare(self.new_folder())
            return Figures(seconds(ours), seconds(time.monotonic() - began), "peer: CUDALucas")

        def iterate(trial: CudaLucas) -> Figures:
            if not trial.processes:
                raise RunError("CUDALucas was not started")
            theirs = trial.measure(self.sensors)["us-per-iteration"] * 1e-6
            ours = self.iteration(trial.exponent, "--engine", "cufft")
            return Figures(microseconds(ours), microseconds(theirs), "peer: CUDALucas")

        for p in self.wavefront, self.small:
            if self.peer:
                trial = CudaLucas(self.peer, p, 2 * CudaLucas.interval(p))
                try:
                    yield Case("Start-up, in an empty folder", f"M{p}", partial(start, trial))
                    yield Case("An iteration of the cufft engine", f"M{p}", partial(iterate, trial))
                finally:
                    for process in trial.processes:
                        process.close(self.log)

    def cufftbench(self) -> Iterator[Case]:
        words = ["-cufftbench", 2560, 2880, 1]

        def measure() -> Figures:
            ours = f"{seconds(self.whole_run(words, self.new_folder()))} for both engines"
            if not self.peer:
                return Figures(ours, seconds(self.context()), "floor: a CUDA context")
            folder = self.new_folder()
            (folder / "CUDALucas.ini").write_text(CudaLucas.INI)
            process = self.launch([self.peer, *words], folder)
            ended = process.ends_within(signal.getitimer(signal.ITIMER_REAL)[0] - 0.3)
            if ended and not any(folder.glob("*fft.txt")):
                return Figures(ours, "it wrote no list", "peer: CUDALucas")
            theirs = seconds(time.monotonic() - process.started)
            return Figures(ours, theirs if ended else f"over {theirs}", "peer: CUDALucas")

        if not self.sizes.flags:
            yield Case("`-cufftbench`", f"{words[1]}K to {words[2]}K", measure)

    def row(self, case: Case, deadline: float) -> bool:
        """Prints it. False if it failed."""
        try:
            with self.cleanup:
                if (left := deadline - time.monotonic()) <= 0:
                    raise RunError("out of time")
                signal.setitimer(signal.ITIMER_REAL, left)
                try:
                    figures = case.measure()
                finally:
                    signal.setitimer(signal.ITIMER_REAL, 0)
        except (RunError, OSError, ValueError, KeyError) as error:
            show(case.feature, case.input, f"FAILED: {str(error)[-300:]}", "", "")
            return False
        show(case.feature, case.input, *figures)
        return True


# With their limits in seconds, on an H100.
GROUPS: dict[str, tuple[Callable[[Bench], Iterator[Case]], float]] = {
    "start-up": (Bench.start_up, 13),
    "resume": (Bench.resume, 22),
    "scaling": (Bench.scaling, 11),
    "checks": (Bench.checks, 17),
    "proof": (Bench.proof, 13),
    "p-1": (Bench.pm1, 4),
    "queue": (Bench.queue, 25),
    "cudalucas": (Bench.cudalucas, 14),
    "cufftbench": (Bench.cufftbench, 7),
}


def show(*cells: str) -> None:
    print("|", " | ".join(cell.replace("|", "/") for cell in cells), "|", flush=True)


def out_of_time(*_: object) -> None:
    raise RunError("out of time")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("lehmer", type=program_path)
    parser.add_argument("cudalucas", type=program_path, nargs="?")
    limits = ", ".join(f"{name} ({limit} s)" for name, (_, limit) in GROUPS.items())
    parser.add_argument("--groups", nargs="+", choices=GROUPS, default=list(GROUPS), metavar="NAME", help=limits)
    parser.add_argument("--patience", type=float, default=1, metavar="FACTOR", help="multiplies the limits")
    parser.add_argument("--cpu", action="store_true", help="small sizes on the cpu engine, which needs no card")
    parser.add_argument("--log", type=Path, default=Path(os.devnull), help="gets each command and its timed output")
    options = parser.parse_args()
    signal.signal(signal.SIGALRM, out_of_time)
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    deadline = time.monotonic()
    passed = True
    show("Feature", "Input", "lehmer", "Beside", "Which is")
    show(*["---"] * 5)
    with tempfile.TemporaryDirectory() as scratch, options.log.open("w") as log:
        bench = Bench(options, Path(scratch), log)
        try:
            for name in options.groups:
                cases, limit = GROUPS[name]
                deadline += limit * options.patience
                for case in cases(bench):
                    passed &= bench.row(case, deadline)
        finally:
            bench.sensors.process.close(log)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
