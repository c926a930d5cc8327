#!/usr/bin/env python3
"""Times trial factoring by lehmer and by mfaktc, one after the other, over whole classes with the sieve included.

Both are timed from outside, by when their lines arrive. mfaktc runs with the mfaktc.ini that lies beside it, apart from
the keys that shape its output. The status is 1 if lehmer falls short of a case's least ratio.
"""

import math
import os
import re
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from duel import duel
from processes import Process, RunError
from programs import is_prime

CLASSES = 960
SLICE_ROWS = 1 << 22
PATIENCE = 90
MFAKTC_KEYS = {"PrintMode": "0", "ProgressHeader": "classes follow", "ProgressFormat": "class %c done"}


@dataclass(frozen=True)
class Case:
    exponent: int
    level: int
    least_ratio: float

    def is_brief(self) -> bool:
        """A level that is over in seconds is timed on a queue of exponents, with all that a job costs."""
        return self.ghz_days() < 1

    def ghz_days(self) -> float:
        return math.ldexp(0.016968 * 1680 / self.exponent, self.level + 1 - 48)

    def iterations_in_class(self) -> int:
        step = 2 * 4620 * self.exponent
        rows = ((2 << self.level) - 1) // step + 1 - ((1 << self.level) + 2 * self.exponent - 2) // step
        return -(-rows // SLICE_ROWS)

    def queue(self) -> str:
        span = range(self.exponent, self.exponent + (12000 if self.is_brief() else 1), 2)
        primes = [n for n in span if is_prime(n)]
        return "".join(f"Factor={p},{self.level},{self.level + 1}\n" for p in primes)


CASES = [
    *(Case(136279841, level, 1.25) for level in (75, 76, 77)),
    Case(136279841, 64, 1),
    Case(136279841, 80, 1),
    Case(10000019, 70, 1),
    Case(999999937, 78, 1),
]


def classes_per_second(process: Process, start: str, mark: str, classes_each: int, seconds: float) -> float:
    """From the first line that matches `start` to the first `mark` that is at least so many seconds later."""
    try:
        began, _ = process.wait_for(re.compile(start), PATIENCE)
        time.sleep(max(began + seconds - time.monotonic(), 0))
        while time.monotonic() < began + seconds + PATIENCE:
            moments = [moment - began for moment, _ in process.matches(re.compile(mark)) if moment > began]
            for count, moment in enumerate(moments, 1):
                if moment >= seconds:
                    return count * classes_each / moment
            time.sleep(0.05)
        raise RunError(f"{process.command[0]} stopped making progress")
    finally:
        with Path(os.devnull).open("w") as nowhere:
            process.close(nowhere)


def time_lehmer(program: Path, case: Case, folder: Path, seconds: float) -> float:
    if case.is_brief():
        return classes_per_second(Process([program], folder), "passed its self", r"^M\d+ has ", CLASSES, seconds)
    # About two reports a second on a fast card. More would cut its steps short.
    classes = math.ceil(0.15 * CLASSES / case.ghz_days())
    process = Process([program, "-x", classes * case.iterations_in_class()], folder)
    return classes_per_second(process, "passed its self", "GHz-d/day", classes, seconds)


def time_mfaktc(program: Path, case: Case, folder: Path, seconds: float) -> float:
    lines = program.with_name("mfaktc.ini").read_text().splitlines()
    kept = [line for line in lines if line.partition("=")[0] not in MFAKTC_KEYS]
    (folder / "mfaktc.ini").write_text("\n".join([*kept, *(f"{key}={text}" for key, text in MFAKTC_KEYS.items()), ""]))
    return classes_per_second(Process([program], folder), "Using GPU kernel", r"^class +\d+ done", 1, seconds)


def compare(lehmer: Path, mfaktc: Path, case: Case, seconds: float) -> tuple[str, float]:
    rates = []
    for timer, program in (time_lehmer, lehmer), (time_mfaktc, mfaktc):
        with tempfile.TemporaryDirectory() as name:
            (Path(name) / "worktodo.txt").write_text(case.queue())
            rates.append(timer(program, case, Path(name), seconds) / CLASSES * case.ghz_days() * 86400)
    ours, theirs = rates
    name = f"M{case.exponent} {case.level}-{case.level + 1}"
    return f"{name}: lehmer {ours:.0f}, mfaktc {theirs:.0f} GHz-d/day", ours / theirs


if __name__ == "__main__":
    duel(__doc__, CASES, compare, seconds=10)
