"""Child processes whose output is watched line by line, and the card's sensors."""

import os
import re
import signal
import statistics
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TextIO

Record = dict[str, Any]


class RunError(Exception):
    """A program ended, or took too long, before it printed what was wanted."""


class Ending(NamedTuple):
    moment: float
    peak_host_mib: float  # Of the largest process among it and its children.


class Process:
    """A running program. It is suspended as soon as it prints a line that matches `pause_at`."""

    def __init__(
        self,
        command: Sequence[object],
        folder: Path,
        pause_at: re.Pattern[str] | None = None,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        self.command = [str(word) for word in command]
        self.pause_at = pause_at
        self.lines: list[tuple[float, str]] = []
        self._ended = False
        self._news = threading.Condition()
        self.started = time.monotonic()
        # On a pipe, C's standard output would hold lines back.
        self._child = subprocess.Popen(
            ["stdbuf", "-oL", *self.command],
            cwd=folder,
            env={**os.environ, **(environment or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self) -> None:
        assert self._child.stdout is not None
        with self._child.stdout as output:
            for line in output:
                if self.pause_at is not None and self.pause_at.search(line):
                    self._child.send_signal(signal.SIGSTOP)
                with self._news:
                    self.lines.append((time.monotonic(), line.rstrip()))
                    self._news.notify_all()
        with self._news:
            self._ended = True
            self._news.notify_all()

    def matches(self, pattern: re.Pattern[str]) -> list[tuple[float, re.Match[str]]]:
        """The lines so far that match, with the times at which they came."""
        with self._news:
            return [(moment, match) for moment, line in self.lines if (match := pattern.search(line))]

    def wait_for(self, pattern: re.Pattern[str], seconds: float) -> tuple[float, re.Match[str]]:
        with self._news:
            self._news.wait_for(lambda: self._ended or self.matches(pattern), seconds)
            if found := self.matches(pattern):
                return found[0]
            raise self._failure()

    def _failure(self) -> RunError:
        last_words = " | ".join(line for _, line in self.lines[-3:])
        how = f"ended with status {self._child.wait()}" if self._ended else "timed out"
        return RunError(f"after '{last_words}' it {how}")

    def ends_within(self, seconds: float) -> bool:
        with self._news:
            return self._news.wait_for(lambda: self._ended, seconds)

    def finish(self, seconds: float) -> Ending:
        """Waits for it to end with status 0."""
        if self.ends_within(seconds) and self._child.returncode is None:
            _, status, usage = os.wait4(self._child.pid, 0)
            self._child.returncode = os.waitstatus_to_exitcode(status)
            if self._child.returncode == 0:
                return Ending(time.monotonic(), usage.ru_maxrss / 1024)
        raise self._failure()

    def stop(self) -> None:
        os.kill(self._child.pid, signal.SIGTERM)  # Popen's own would reap one that has ended, and lose its figures.

    def resume(self, pause_at: re.Pattern[str]) -> None:
        self.pause_at = pause_at
        self._child.send_signal(signal.SIGCONT)

    def kill(self) -> None:
        self._child.kill()

    def close(self, log: TextIO) -> None:
        """Ends the program, and appends its command and its output to the log."""
        self.kill()
        self._child.wait()
        self._reader.join(5)
        log.write(f"$ {' '.join(self.command)}\n")
        log.writelines(f"{moment - self.started:8.3f} {line}\n" for moment, line in self.lines)
        log.flush()


def ask_nvidia_smi(device: str, fields: str) -> list[str]:
    return ["nvidia-smi", f"--id={device}", f"--query-gpu={fields}", "--format=csv,noheader,nounits"]


def output_of(command: Sequence[object], folder: Path) -> str:
    """Empty if the command fails."""
    try:
        words = [str(word) for word in command]
        return subprocess.run(words, cwd=folder, capture_output=True, text=True, timeout=30, check=True).stdout
    except (OSError, subprocess.SubprocessError):
        return ""


class Sensors:
    """Memory, clock and power, ten times a second. Without nvidia-smi there are no readings."""

    SAMPLE = re.compile(r"^(\d+), (\d+), ([\d.]+)$")

    def __init__(self, folder: Path) -> None:
        device = os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")[0] or "0"
        about = output_of(ask_nvidia_smi(device, "name,driver_version,power.limit,memory.used"), folder)
        name, driver, limit, used = (
            about.strip().split(", ") if about.count(", ") == 3 else ("unknown card", "", "", "")
        )
        self.card: Record = {"name": name, "driver": driver, "power-limit-w": limit}
        self._idle_mib = int(used) if used.isdigit() else 0
        # The plain reading is a mean over a second, which is longer than a timing. Older drivers have no other.
        power = (
            "power.draw.instant" if output_of(ask_nvidia_smi(device, "power.draw.instant"), folder) else "power.draw"
        )
        self.process = Process([*ask_nvidia_smi(device, f"memory.used,clocks.sm,{power}"), "-lms", "100"], folder)

    def _column(self, column: int, start: float, end: float) -> list[float]:
        return [float(match[column]) for moment, match in self.process.matches(self.SAMPLE) if start <= moment <= end]

    def load(self, start: float, end: float) -> Record:
        """The median clock and power between two moments."""
        columns = {"clock-mhz": self._column(2, start, end), "power-w": self._column(3, start, end)}
        return {name: statistics.median(values) for name, values in columns.items() if values}

    def peak_memory_mib(self, start: float, end: float) -> float | None:
        """Above what was in use before the comparison, so with the process's CUDA context."""
        used = self._column(1, start, end)
        return max(used) - self._idle_mib if used else None
