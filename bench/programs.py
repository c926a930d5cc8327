"""How lehmer, CUDALucas and PRPLL are each started, timed and read.

A peer's start takes far longer than a timing, and hardly uses the card. So `prepare` runs for many trials at once, and
leaves each one suspended before its first iteration. `measure` then lets one at a time go on, and takes the peer's own
figure for a stretch that began after it had warmed up.
"""

import argparse
import json
import math
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from processes import Process, Record, RunError, Sensors, output_of

TIMING_SECONDS = 0.7
PATIENCE_SECONDS = 60.0


def program_path(text: str) -> Path:
    path = Path(text).resolve()
    if not path.is_file() or not os.access(path, os.X_OK):
        raise argparse.ArgumentTypeError(f"{text} is not a program")
    return path


def is_prime(n: int) -> bool:
    return n > 1 and all(n % divisor for divisor in range(2, math.isqrt(n) + 1))


def iterations_in(seconds: float, exponent: int, slowness: float) -> float:
    """A rough count for an H100, for a program `slowness` times slower than lehmer. It only sets how long runs are."""
    return seconds / (slowness * (8e-6 + 0.85e-12 * exponent))


def time_lehmer(
    command: Sequence[object],
    exponent: int,
    iterations: int,
    folder: Path,
    sensors: Sensors,
    log: TextIO,
    subcommand: str = "ll",
) -> Record:
    """`command` is the program, with any flags. `subcommand` is "ll" or "prp"."""
    process = Process([*command, subcommand, exponent, "--iterations", iterations, "--json"], folder)
    try:
        end, line = process.wait_for(re.compile(r'^\{.*"us-per-iteration".*\}$'), PATIENCE_SECONDS)
        process.ends_within(5)
    finally:
        process.close(log)
    result = json.loads(line[0])
    start = end - iterations * result["us-per-iteration"] * 1e-6
    return {
        **result,
        # All of the run that was not iterations, so the closing read-back too.
        "start-up-s": round(start - process.started, 3),
        "peak-memory-mib": sensors.peak_memory_mib(process.started, end),
        "running-memory-mib": sensors.peak_memory_mib((start + end) / 2, end),
        "tuning-file": "".join(path.read_text(errors="replace") for path in folder.glob("* fft.txt")),
        **sensors.load(start, end),
    }


class Trial(ABC):
    """One peer on one exponent, in a folder of its own."""

    name: str

    def __init__(self, program: Path, exponent: int) -> None:
        self.program = program
        self.exponent = exponent
        self.processes: list[Process] = []

    def label(self) -> Record:
        """What tells this trial from the peer's others on the exponent."""
        return {}

    @abstractmethod
    def prepare(self, folder: Path) -> None: ...

    @abstractmethod
    def measure(self, sensors: Sensors) -> Record: ...


class CudaLucas(Trial):
    name = "cudalucas"
    SLOWNESS = 3.7
    STARTING = re.compile(r"^Starting M\d+")
    REPORT = re.compile(r"^Iteration (\d+) / \d+, 0x([0-9a-f]{16}), (\d+)K, .* ([\d.]+) ms/iter")
    # The values of the ini that it ships with, but for the plain report line and no keys.
    INI = (
        "ErrorIterations=100\nPolite=0\nPoliteValue=50\nBigCarry=0\nErrorReset=85\nRoundoffTest=0\nThreads=256 128\n"
        "WorkFile=worktodo.txt\nResultsFile=results.txt\nInteractive=0\nOutputHInterval=0\nOutputString=0\n"
        "OutputHeader=0\nCheckpointIterations=10000000\n"
    )

    @classmethod
    def interval(cls, exponent: int) -> int:
        """Iterations between reports, which it takes only as 1, 2 or 5 times a power of ten."""
        most = max(iterations_in(TIMING_SECONDS, exponent, cls.SLOWNESS), 100)
        return max(step for power in (100, 1000, 10000) for digit in (1, 2, 5) if (step := digit * power) <= most)

    def __init__(self, program: Path, exponent: int, iterations: int) -> None:
        super().__init__(program, exponent)
        self.iterations = iterations

    def prepare(self, folder: Path) -> None:
        (folder / "CUDALucas.ini").write_text(f"{self.INI}ReportIterations={self.interval(self.exponent)}\n")
        self.processes.append(Process([self.program, self.exponent], folder, self.STARTING))
        self.processes[0].wait_for(self.STARTING, PATIENCE_SECONDS)

    def measure(self, sensors: Sensors) -> Record:
        process = self.processes[0]
        last = re.compile(rf"^Iteration {self.iterations} ")
        process.resume(pause_at=last)
        end, _ = process.wait_for(last, PATIENCE_SECONDS)
        reports = [(moment, report) for moment, report in process.matches(self.REPORT) if moment <= end]
        if len(reports) < 2:
            raise RunError("its reports have an unknown form")
        final = reports[-1][1]
        return {
            # The first report's time holds the suspension.
            "us-per-iteration": round(min(float(report[4]) for _, report in reports[1:]) * 1000, 1),
            "iterations": int(final[1]),
            "res64": final[2].upper(),
            "fft-length": int(final[3]) * 1024,
            **sensors.load(reports[0][0], end),
        }


@dataclass(frozen=True)
class Shape:
    """One of PRPLL's double-precision transforms."""

    spec: str
    words: int
    square: bool
    bits_per_word: float


def get_prpll_variants(middle: int) -> tuple[int, ...]:
    """The variant that the fixed rows use at such a `middle`, then those that hold more bits per word."""
    if middle <= 3:
        return (101, 404, 414, 505, 515)
    return (414, 515) if middle == 15 else (404, 414, 505, 515)


def prpll_shapes(program: Path, folder: Path) -> list[Shape]:
    """From its own listing: those like the fixed rows' shapes, the shorter and then squarer first."""
    # -use must precede -info, since radix 8 lowers the limits that are listed for a width or height of 256.
    listing = output_of([program, "-use", Prpll.RADIX_OPTIONS, "-info", "128K-32M"], folder)
    shapes = []
    for spec, bits in re.findall(r" (\d+K?:\d+:\d+K?:\d{3}) \| ([\d.]+) \|", listing):
        width, middle, height, variant = (
            int(part.removesuffix("K")) * (1024 if part.endswith("K") else 1) for part in spec.split(":")
        )
        # PRPLL has measured no limit for a large width with a small middle.
        has_measured_limit = middle >= {256: 1, 512: 4, 1024: 5}.get(width, 9)
        if variant in get_prpll_variants(middle) and width in (height, 2 * height) and has_measured_limit:
            shapes.append(Shape(spec, 2 * width * middle * height, width == height, float(bits)))
    return sorted(shapes, key=lambda shape: (shape.words, not shape.square, shape.spec))


def likeliest_specs(shapes: list[Shape], exponent: int) -> list[str]:
    """Those that hold the exponent and are nearly the shortest: one of each length first, then the other layouts."""
    layouts: dict[str, Shape] = {}
    for shape in shapes:
        # The listing rounds to two decimals, and PRPLL gets the benefit of the doubt.
        if exponent <= (shape.bits_per_word + 0.005) * shape.words:
            layouts.setdefault(shape.spec.rpartition(":")[0], shape)
    holding = list(layouts.values())
    near = [shape for shape in holding if shape.words <= 1.15 * holding[0].words]
    leaders = list({shape.words: shape for shape in reversed(near)}.values())[::-1][:2]
    return [shape.spec for shape in leaders + [shape for shape in near if shape not in leaders]]


class Prpll(Trial):
    """PRPLL 38a02fe5, timed on PRP: the fastest of the log intervals that follow its first Gerbicz check.

    The first of them includes its round-off sampling and the instantiation of its CUDA graphs. The later ones are in
    the steady state, with one asynchronous save each.
    """

    name = "prpll"
    SLOWNESS = 1.3
    INTERVAL_COUNT = 3
    INTERVAL_SECONDS = 0.45
    DEFAULT_LOG_INTERVAL = 20000
    RADIX_OPTIONS = "256RADIX8_W=1,256RADIX8_H=1"
    # From its -tune at 512:15:512 on an H200.
    OPTIONS = f"INPLACE=1,LOADS=24044,STORES=22,{RADIX_OPTIONS},GRAPH_BATCH=256,PDL=1"
    LOADED = re.compile(r" OK +0 on-load")
    CHECK = re.compile(r" (OK|EE) +\d+ [0-9a-f]{16} +[\d.]+ ETA")
    REPORT = re.compile(r" \d+ (?P<res64>[0-9a-f]{16}) +(?P<microseconds>[\d.]+)( ETA|$)")

    def __init__(self, program: Path, exponent: int, spec: str) -> None:
        super().__init__(program, exponent)
        self.spec = spec
        self.options = self.OPTIONS + (",WMUL=4" if spec.startswith("512:15:512:") else "")
        # Four blocks go to the two checks and the warm-up. It multiplies once a block, so the longest is the fairest.
        affordable = iterations_in(0.95, exponent, self.SLOWNESS) / 4
        self.block = max([200] + [block for block in (500, 1000) if block <= affordable])
        # -log takes only multiples of 1000. The first check, at 2 * block, must not be later than the first log line.
        thousands = max(2, math.ceil(iterations_in(self.INTERVAL_SECONDS, exponent, self.SLOWNESS) / 1000))
        self.log_interval = min(1000 * thousands, self.DEFAULT_LOG_INTERVAL)
        self.iterations = self.INTERVAL_COUNT * self.log_interval
        self.folder = Path()

    def label(self) -> Record:
        return {"spec": self.spec, "options": self.options, "block": self.block}

    def _start(self, name: str, block: int, iterations: int, pause_at: re.Pattern[str]) -> Process:
        """In a new folder that has only the compiled kernels, so that no run finds another's checkpoint."""
        (self.folder / name).mkdir()
        (self.folder / name / "kernel-cache").symlink_to(self.folder / "kernels")
        command: list[object] = [self.program, "-prp", self.exponent, "-fft", self.spec, "-use", self.options, "-cache"]
        command += ["-block", block, "-iters", iterations, "-log", self.log_interval, "-proof", 0]
        driver_cache = {"CUDA_CACHE_PATH": str(self.folder / "driver"), "CUDA_CACHE_DISABLE": "0"}
        self.processes.append(Process(command, self.folder / name, pause_at, driver_cache))
        return self.processes[-1]

    def prepare(self, folder: Path) -> None:
        self.folder = folder
        (folder / "kernels").mkdir()
        # It compiles each kernel on first use, and has used them all by the end of a check.
        compiling = self._start("compile", 200, 400, self.CHECK)
        compiling.wait_for(self.CHECK, 2 * PATIENCE_SECONDS)
        compiling.kill()
        timed = self._start("timed", self.block, self.iterations, self.LOADED)
        timed.wait_for(self.LOADED, PATIENCE_SECONDS)

    def measure(self, sensors: Sensors) -> Record:
        process = self.processes[-1]
        last = re.compile(rf" EE | OK +{self.iterations} [0-9a-f]{{16}} ")
        if process.matches(self.CHECK):
            # It was suspended too late, with its clock already running.
            process = self._start("again", self.block, self.iterations, last)
        process.resume(pause_at=last)
        end, line = process.wait_for(last, PATIENCE_SECONDS)
        if " EE " in line[0]:
            raise RunError(f"its own check failed: {line.string}")
        reports = process.matches(self.REPORT)
        if len(reports) < self.INTERVAL_COUNT:
            raise RunError(f"expected at least {self.INTERVAL_COUNT} log lines with a time, found {len(reports)}")
        # The first report's time includes the suspension.
        interval_times = [float(report["microseconds"]) for _, report in reports[1:]]
        return {
            "us-per-iteration": min(interval_times),
            "intervals-us-per-iteration": interval_times,
            "iterations": self.iterations,
            "res64": reports[-1][1]["res64"].upper(),
            **sensors.load(reports[0][0], end),
        }
