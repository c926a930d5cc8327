"""Stands in for lehmer, PRPLL, CUDALucas and nvidia-smi in the tests, by the name that it is called under.

Each prints lines of the real program's form. The peers time themselves as the real ones do: whatever delay falls
between two reports, a suspension too, is added to the second one's figure. MOCK_FAULT names something to go wrong.
"""

import json
import os
import re
import sys
import time
from pathlib import Path

FAULT = os.environ.get("MOCK_FAULT", "")
KNOWN = {(136279841, 10000): "aab33773defbeb29"}


def option(name: str) -> str:
    return sys.argv[sys.argv.index(name) + 1]


def res64(exponent: int, iterations: int) -> str:
    return KNOWN.get((exponent, iterations), f"{exponent:08x}{iterations:08x}")


def stretch(microseconds: float) -> float:
    """Passes a short while, and gives the time per iteration that a program would report for it."""
    start = time.monotonic()
    time.sleep(0.05)
    return microseconds * (1 + int(time.monotonic() - start))


def lehmer() -> None:
    subcommand = "prp" if "prp" in sys.argv else "ll"
    exponent, iterations = int(option(subcommand)), int(option("--iterations"))
    if subcommand == FAULT:
        sys.exit("lehmer: out of memory")
    print(f"{subcommand.upper()} test of M{exponent}", file=sys.stderr)
    time.sleep(0.3)
    residue = "0" * 16 if FAULT == "residue" or subcommand == "prp" else res64(exponent, iterations).upper()
    result = {"exponent": exponent, "iterations": iterations, "res64": residue, "engine": "fused"}
    microseconds = 95.0 if subcommand == "prp" else 100.0
    print(json.dumps({**result, "fft-length": 7864320, "max-roundoff": 0.25, "us-per-iteration": microseconds}))


def cudalucas() -> None:
    exponent = int(sys.argv[1])
    interval = int(re.findall(r"ReportIterations=(\d+)", Path("CUDALucas.ini").read_text())[0])
    if FAULT == "cudalucas":
        sys.exit("cudaSafeCall() Runtime API error 2: out of memory.")
    print(f"\nUsing threads: square 256, splice 128.\nStarting M{exponent} fft length = 7776K", flush=True)
    for k in range(interval, exponent, interval):
        print(
            f"Iteration {k} / {exponent}, 0x{res64(exponent, k)}, 7776K, CUDALucas v2.06, error = 0.12500, "
            f"real: 0:00, {stretch(0.1 if k == interval else 400) / 1000:4.4f} ms/iter, ETA: 14:57:42,  0.00%",
            flush=True,
        )


def prpll() -> None:
    def log(text: str) -> None:
        print(f"20270102 12:00:00 {text}", flush=True)

    if "-info" in sys.argv:
        shapes = "1:512:8:512 512:12:512 1K:6:512 256:12:1K 2K:3:1K 512:13:512 1K:7:512 512:14:512 512:15:512"
        for shape in shapes.split():
            for variant, bits in ((101, 18.0), (212, 18.2), (404, 18.1), (414, 18.2), (515, 18.3)):
                log(f"{f'{shape}:{variant}':>12} | {bits:.2f} | 114.0")
        return
    exponent, spec, block = int(option("-prp")), option("-fft"), int(option("-block"))
    if Path(str(exponent)).exists():
        sys.exit("it would resume from a checkpoint")
    Path(str(exponent)).mkdir()
    log(f"{exponent} OK {0:9} on-load: blockSize {block}, {3:016x}")
    iterations, log_interval = int(option("-iters")), int(option("-log"))
    steady_time = 150 if spec.startswith("512:13:") else 190
    for k in sorted({2 * block, *range(log_interval, iterations, log_interval), iterations}):
        each = stretch(1 if k == 2 * block else steady_time + 20 if k <= log_interval else steady_time)
        report = f"{k:9} {res64(exponent, k)} {each:6.1f}"
        if k in (2 * block, iterations):
            status = "EE" if FAULT == "prpll" and k > 2 * block else "OK"
            log(f"{exponent} {status} {report} ETA 07:08; Z=30 (avg 30.0), ROEmax=0.300, ROEavg=0.220. ")
        else:
            log(f"{exponent}    {report}")
    log('Exception "stop requested"')


def nvidia_smi() -> None:
    while "-lms" in sys.argv:
        print("700, 1980, 650.50", flush=True)
        time.sleep(0.02)
    print("Mock card, 580.1, 700.00, 100" if "name" in sys.argv[2] else "70.00")


if __name__ == "__main__":
    {"lehmer": lehmer, "CUDALucas": cudalucas, "prpll": prpll, "nvidia-smi": nvidia_smi}[Path(sys.argv[0]).name]()
