"""Runs compare.py and features.py as a user does, on the programs of mock_programs.py."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import compare
import report
from processes import Record
from programs import likeliest_specs, prpll_shapes

HERE = Path(__file__).resolve().parent
FIXED = 136279841
OTHER = 114000007  # Past the limit of the mock's 6144K, but for its more accurate variants.


class AmongMocks(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for name in ("lehmer", "prpll", "CUDALucas", "nvidia-smi"):
            (self.folder / name).write_text(f"#!{sys.executable}\n{(HERE / 'mock_programs.py').read_text()}")
            (self.folder / name).chmod(0o755)

    def run_script(self, name: str, *words: object, fault: str = "") -> subprocess.CompletedProcess[str]:
        environment = {**os.environ, "PATH": f"{self.folder}:{os.environ['PATH']}", "MOCK_FAULT": fault}
        command = [sys.executable, str(HERE / name), *map(str, words)]
        done = subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, text=True, check=False)
        self.assertNotIn("Traceback", done.stderr)
        return done


class FeaturesTest(AmongMocks):
    def test_a_failing_row_stops_no_other(self) -> None:
        done = self.run_script("features.py", "lehmer", "--groups", "start-up", "scaling")
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stdout, r"(?s)Start-up.*FAILED.*\| 100.0 us at 7680K \| 1078.1 us \|")

    def test_a_row_ends_with_the_time_of_its_group(self) -> None:
        done = self.run_script("features.py", "lehmer", "--groups", "scaling", "--patience", 0.01)
        self.assertEqual(done.returncode, 1)
        self.assertIn("FAILED: out of time", done.stdout)


class CompareTest(AmongMocks):
    def compare(self, *words: object, fault: str = "") -> int:
        return self.run_script("compare.py", *words, fault=fault).returncode

    def measure(self, *words: object, fault: str = "") -> tuple[int, list[Record]]:
        status = self.compare("measure", "lehmer", "prpll", "CUDALucas", "--out", "out", *words, fault=fault)
        return status, json.loads((self.folder / "out/speed.json").read_text())["rows"]

    def test_a_comparison_is_measured_and_reported(self) -> None:
        status, (fixed, other) = self.measure("--only", FIXED, "--only", OTHER, "--jobs", 4)
        self.assertEqual(status, 0)
        self.assertEqual([run["spec"] for run in fixed["prpll"]], ["512:15:512:414"])
        self.assertEqual(fixed["prpll"][0]["intervals-us-per-iteration"], [210.0, 190.0, 190.0])
        self.assertEqual(report.best(other, "prpll")["spec"], "512:13:512:404")
        self.assertIn("Starting M114000007", (self.folder / "out/speed.log").read_text())

        page = self.folder / "performance.md"
        page.write_text("No markers.\n")
        self.assertEqual(self.compare("report", "out/speed.json", "--docs", "."), 2)
        page.write_text(f"Before.\n{report.BEGIN}\nStale.\n{report.END}\nAfter.\n")
        self.assertEqual(self.compare("report", "out/speed.json", "--docs", "."), 0)
        text = page.read_text()
        self.assertRegex(text, r"(?s)^Before\.\n.*Mock card.*\nAfter\.\n$")
        self.assertNotIn("Stale", text)
        self.assertIn("| lehmer PRP | lehmer LL | PRPLL | CUDALucas | PRP over PRPLL | LL over CUDALucas |", text)
        self.assertIn("| 136279841 | 7680K | 95.0 | 100.0 | 190.0 | 400.0 | 2.00x | 4.00x |", text)
        self.assertIn("| 600 | 650 | 1980 | equal |", text)
        self.assertIn("PRPLL", (self.folder / "speed.svg").read_text())

    def test_a_wrong_residue_fails_against_the_record_and_against_cudalucas(self) -> None:
        status, rows = self.measure("--only", FIXED, "--only", OTHER, "--shapes", 1, fault="residue")
        self.assertEqual(status, 1)
        self.assertEqual([report.residue_verdict(row) for row in rows], ["DIFFERENT"] * 2)

    def test_a_failing_peer_stops_no_other(self) -> None:
        for failing, working, reason in (("cudalucas", "prpll", "out of memory"), ("prpll", "cudalucas", " EE ")):
            status, (row,) = self.measure("--only", FIXED, fault=failing)
            self.assertEqual(status, 1)
            self.assertIn(reason, row[failing][0]["error"])
            self.assertTrue(report.best(row, working))

    def test_a_failing_prp_run_omits_only_its_own_time_and_ratio(self) -> None:
        status, (row,) = self.measure("--only", FIXED, fault="prp")
        self.assertEqual(status, 1)
        self.assertEqual(report.table_row(row)[2:8], ["-", "100.0", "190.0", "400.0", "-", "4.00x"])

    def test_nothing_starts_once_time_is_up(self) -> None:
        status, rows = self.measure("--seconds", 0, "--seed", 5)
        self.assertEqual(status, 1)
        self.assertEqual([row["exponent"] for row in rows], [*compare.FIXED_ROWS, *compare.random_primes(5, 10)])
        runs = [run for row in rows for run in row["lehmer-ll"] + row["lehmer-prp"] + row["cudalucas"]]
        self.assertEqual({run["error"] for run in runs}, {"out of time"})

    def test_prpll_gets_the_shapes_that_hold_the_exponent(self) -> None:
        shapes = prpll_shapes(self.folder / "prpll", self.folder)
        self.assertEqual(likeliest_specs(shapes, OTHER), ["512:12:512:414", "512:13:512:404", "1K:6:512:414"])
        self.assertEqual(likeliest_specs(shapes, 130000001), ["512:14:512:404", "512:15:512:414", "1K:7:512:404"])
        self.assertEqual(likeliest_specs(shapes, 143500001), ["512:15:512:515"])
        self.assertEqual(likeliest_specs(shapes, 400000009), [])


if __name__ == "__main__":
    unittest.main()
