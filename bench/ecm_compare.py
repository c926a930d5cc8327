#!/usr/bin/env python3
"""Times ECM's stage 1 at B1 = 20000 by lehmer and by GMP-ECM's GPU code, one after the other.

GMP-ECM tries three batches at a small B1, and then runs the smallest that came within 3% of the best. It is credited
with the highest of these rates, by the time that it reports for the card alone. lehmer runs whole batches of its own
choice. It is timed from outside, from its first line about the job to its result, so with its checks and all that the
host does. The status is 1 if lehmer falls short of a case's least ratio.
"""

import math
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from duel import duel
from processes import Process

B1 = 20000
TRIAL_B1 = 1500
PATIENCE = 90


@dataclass(frozen=True)
class Case:
    name: str
    number: str
    least_ratio: float


CASES = [
    *(Case(number, number, 2) for number in ("(2^499-1)/20959", "2^997-1", "2^1277-1", "2^2267-1")),
    # Products of two primes, so that no curve ends the run.
    Case("500 bits", "(3^157+190)*(5^108+42)", 1),
    Case("1000 bits", "(3^317+406)*(5^214+408)", 1),
]


@contextmanager
def running(command: Sequence[object], number: str) -> Iterator[Process]:
    """In a folder of its own, which has the number in a file of that name."""
    with tempfile.TemporaryDirectory() as name, Path(os.devnull).open("w") as nowhere:
        (Path(name) / "number").write_text(number + "\n")
        process = Process(command, Path(name))
        try:
            yield process
        finally:
            process.close(nowhere)


def time_gmp_ecm(program: Path, number: str, b1: int, batch: int | None) -> tuple[float, int]:
    """Curves a second, and the batch, which is its own choice if none is given."""
    flags = ["-gpucurves", batch] if batch else []
    with running([program, "-inp", "number", "-gpu", *flags, b1, 0], number) as process:
        _, match = process.wait_for(re.compile(r"Computing (\d+) Step 1 took .* (\d+)ms of GPU time"), PATIENCE)
    return 1000 * int(match[1]) / int(match[2]), int(match[1])


def best_of_gmp_ecm(program: Path, number: str) -> tuple[float, int]:
    trials = [time_gmp_ecm(program, number, TRIAL_B1, None)]
    trials += [time_gmp_ecm(program, number, TRIAL_B1, trials[0][1] * times) for times in (2, 4)]
    best, best_batch = max(trials)
    batch = min(batch for rate, batch in trials if rate > 0.97 * best)
    trial_steps, steps = (math.lcm(*range(1, b1 + 1)).bit_length() for b1 in (TRIAL_B1, B1))
    return max(time_gmp_ecm(program, number, B1, batch), (best * trial_steps / steps, best_batch))


def time_lehmer(program: Path, number: str, least_curves: float) -> tuple[float, int]:
    """Curves a second over whole batches, and the batch, which is its own choice."""
    with running([program, "ecm", number, "--b1", 2, "--b2", 0], number) as process:
        batch = int(process.wait_for(re.compile(r"(\d+) curves? from sigma"), PATIENCE)[1][1])
    curves = batch * math.ceil(least_curves / batch)
    while True:  # One run in fifty finds the next factor of 2^499-1, and ends there.
        with running([program, "ecm", number, "--b1", B1, "--b2", 0, "--curves", curves], number) as process:
            began, _ = process.wait_for(re.compile("ECM on "), PATIENCE)
            ended, outcome = process.wait_for(re.compile(f"has (the factor|no factor that {curves} curves)"), PATIENCE)
        if outcome[1] != "the factor":
            return curves / (ended - began), batch


def compare(lehmer: Path, gmp_ecm: Path, case: Case, seconds: float) -> tuple[str, float]:
    theirs, their_batch = best_of_gmp_ecm(gmp_ecm, case.number)
    ours, our_batch = time_lehmer(lehmer, case.number, case.least_ratio * seconds * theirs)
    figures = f"lehmer {ours:.0f} curves/s ({our_batch} at once), GMP-ECM {theirs:.0f} ({their_batch} at once)"
    return f"{case.name}: {figures}", ours / theirs


if __name__ == "__main__":
    duel(__doc__, CASES, compare, seconds=3)
