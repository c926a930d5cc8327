"""The command line of a comparison with one peer, over a list of cases that each have a least ratio."""

import argparse
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn, Protocol, TypeVar

from processes import RunError


class HasLeastRatio(Protocol):
    @property
    def least_ratio(self) -> float: ...


Case = TypeVar("Case", bound=HasLeastRatio)


def duel(
    description: str | None,
    cases: Sequence[Case],
    compare: Callable[[Path, Path, Case, float], tuple[str, float]],
    seconds: float,
) -> NoReturn:
    """compare(lehmer, peer, case, seconds) gives the figures, and how many times as fast lehmer is."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("lehmer", type=Path)
    parser.add_argument("peer", type=Path)
    parser.add_argument("--seconds", type=float, default=seconds, help="about how long each run lasts")
    parser.add_argument("--cases", type=int, nargs="+", default=range(len(cases)), help="their numbers, from 0")
    arguments = parser.parse_args()
    all_met = True
    for case in (cases[number] for number in arguments.cases):
        try:
            figures, ratio = compare(arguments.lehmer.resolve(), arguments.peer.resolve(), case, arguments.seconds)
        except (RunError, OSError) as error:
            print(f"{parser.prog}: {error}", file=sys.stderr, flush=True)
            all_met = False
            continue
        all_met &= ratio >= case.least_ratio
        print(f"{figures}, {ratio:.2f}x{'' if ratio >= case.least_ratio else ' TOO SLOW'}", flush=True)
    sys.exit(0 if all_met else 1)
