#!/usr/bin/env python3
"""Runs the real AutoPrimeNet, unmodified, between lehmer and a mock PrimeNet: once for each kind of work.

    tests/autoprimenet_checks.py build/lehmer path/to/autoprimenet.py [unittest's arguments]

AutoPrimeNet reports an unknown prime to the outside world, so this moves itself into a network namespace that has only
loopback, and every prime here is a known one. It needs unshare, ip, openssl, and Python's requests.
"""

import hashlib
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path
from signal import SIGKILL, SIGTERM
from typing import Any

from mock_primenet import MockPrimeNet

PATIENCE = 600
WEEK = 7 * 24 * 3600
INSIDE = "LEHMER_IN_NAMESPACE"


class Checks(unittest.TestCase):
    program: Path
    autoprimenet: Path

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.server = self.enterContext(MockPrimeNet(self.folder))
        self.addCleanup(self.server.shutdown)
        self.addCleanup(lambda: self.assertEqual(self.server.strangers, []))

    def start_autoprimenet(self, *flags: str) -> "subprocess.Popen[str]":
        command = [sys.executable, str(self.autoprimenet), "--no-version-check", "-u", "test", *flags]
        environment = {"PATH": os.environ["PATH"]} | self.server.environment()
        return subprocess.Popen(command, cwd=self.folder, env=environment, stderr=subprocess.PIPE, text=True)

    def start_lehmer(self, *flags: str) -> "subprocess.Popen[bytes]":
        command = [str(self.program), "--engine", "cpu", *flags]
        return subprocess.Popen(command, cwd=self.folder, stdout=subprocess.DEVNULL)

    def contact(self, *flags: str) -> None:
        """One round of AutoPrimeNet. With flags it is the first, which only registers."""
        run = self.start_autoprimenet("-t", "0", *flags)
        _, log = run.communicate(timeout=PATIENCE)
        self.assertEqual(run.returncode, 0, log)
        for trouble in ("Traceback", "Stall detected", "Bad factor", "Unable to parse"):
            self.assertNotIn(trouble, log)

    def lehmer(self, *words: str) -> str:
        command = [str(self.program), "--engine", "cpu", *words]
        return subprocess.run(command, cwd=self.folder, check=True, capture_output=True, text=True).stdout

    def first_job(self) -> dict[str, Any]:
        jobs: list[dict[str, Any]] = json.loads(self.lehmer("status", "--json"))["jobs"]
        return next((job for job in jobs if job["percent"] is not None), {})

    def progress(
        self, aid: str, stage: str | None, phase: str | None = None, percent: float = 3, stop: int = SIGTERM
    ) -> None:
        """Works until the job is that far, and checks what PrimeNet then hears of it."""
        with self.start_lehmer() as worker:
            while not (job := self.first_job()) or job["phase"] != phase or job["percent"] < percent:
                self.assertIsNone(worker.poll(), "the job ended before it told of its progress")
                time.sleep(0.1)
            worker.send_signal(stop)
        job = self.first_job() or job
        self.contact()
        heard = self.server.sent("ap", aid)[-1]
        print(f"{job['job']}: {job['percent']}%, {job['eta-seconds']} s left;", end=" ")
        print(f"PrimeNet heard {heard.get('stage')} {heard['p']}%, {heard['e']} s")
        self.assertEqual(heard.get("stage"), stage)
        self.assertGreater(float(heard["p"]), 0)
        if stage is not None:  # For ECM it is that of the whole job, not of the phase.
            self.assertAlmostEqual(float(heard["p"]), job["percent"], delta=0.3 * job["percent"] + 0.2)
        self.assertIn(int(heard["e"]), range(WEEK))

    def results(self, aid: str) -> list[dict[str, Any]]:
        """Finishes the queue, and returns what PrimeNet has got for the assignment after two more rounds."""
        self.lehmer()
        self.contact()
        self.contact()
        results = [json.loads(request["m"]) for request in self.server.sent("ar", aid)]
        for result in results:
            self.assertEqual(result["program"]["name"], "lehmer")
        self.assertEqual(json.loads(self.lehmer("status", "--json"))["jobs"], [])
        return results

    def fetch(self, mode: str, preference: int, *flags: str, **assignment: object) -> str:
        self.contact(mode, "--workpref", str(preference), *flags)
        aid = self.server.offer(**assignment)
        self.contact()
        return aid

    def test_lucas_lehmer(self) -> None:
        # With this flag AutoPrimeNet turns a PRP assignment into a Test= line, however small its exponent.
        aid = self.fetch("--cudalucas", 100, "--convert-prp-to-ll", w=150, n=86243, sf=60, saved=0)
        self.progress(aid, "LL")
        (result,) = self.results(aid)
        self.assertEqual((result["worktype"], result["status"]), ("LL", "P"))

    def test_lucas_lehmer_of_a_worker(self) -> None:
        aid = self.fetch("--prpll", 100, "--convert-prp-to-ll", w=150, n=50021, sf=60, saved=0)
        self.progress(aid, "LL")
        (result,) = self.results(aid)
        self.assertEqual((result["worktype"], result["status"]), ("LL", "C"))
        self.assertEqual(self.server.sent("ar", aid)[0]["rd"], result["res64"])

    def test_prp_and_its_proof(self) -> None:
        aid = self.fetch("--prpll", 150, w=150, n=86243, sf=60, saved=0)
        self.progress(aid, "PRP")
        (result,) = self.results(aid)
        self.assertEqual((result["worktype"], result["status"]), ("PRP-3", "P"))
        (self.folder / "uploaded").write_bytes(self.server.proofs[result["proof"]["md5"]])
        self.assertTrue(json.loads(self.lehmer("verify", "uploaded", "--json"))["valid"])
        self.assertEqual(list((self.folder / "proof").iterdir()), [])

    def test_nothing_unasked_is_sent(self) -> None:
        self.contact("--gpuowl", "--workpref", "150")
        self.lehmer("1277")
        self.lehmer("prp", "1277", "--proof-power", "5")
        self.lehmer("prp", "2699", "--known-factors", "5399", "--proof-power", "5")
        self.lehmer("pm1", "263", "--b1", "100")
        self.lehmer("tf", "1009", "10", "28")
        self.lehmer("ecm", "M499", "--b1", "50", "--curves", "1")
        self.lehmer("ecm", "21", "--b1", "100", "--submit")
        self.contact()
        self.assertEqual(self.server.list_results(), [])
        self.assertEqual(self.server.proofs, {})
        self.assertEqual(len((self.folder / "results-local.txt").read_text().splitlines()), 7)
        self.assertEqual(len(list((self.folder / "proof-local").iterdir())), 2)

        # The same set-up does send what is submitted, but no proof below power 5.
        self.lehmer("prp", "1619", "--proof-power", "4", "--submit")
        self.lehmer("prp", "1753", "--proof-power", "5", "--submit")
        self.contact()
        without_proof, with_proof = self.server.list_results()
        self.assertEqual((without_proof["exponent"], with_proof["exponent"]), (1619, 1753))
        self.assertNotIn("proof", without_proof)
        self.assertEqual(list(self.server.proofs), [with_proof["proof"]["md5"]])

    def test_renamed_files(self) -> None:
        aid = self.fetch("--gpuowl", 150, "-i", "work.txt", "-r", "done.txt", w=150, n=1277, sf=60, saved=0)
        (result,) = self.results(aid)
        self.assertEqual(json.loads((self.folder / "done.txt").read_text())["res64"], result["res64"])

    def test_both_left_running(self) -> None:
        """Two workers wait in an empty folder. AutoPrimeNet uploads a proof a minute after it sees one."""
        aids = [self.server.offer(w=150, n=p, sf=60, saved=0, pp=5) for p in (21701, 23209)]
        with (
            self.start_lehmer("--wait", "-d", "0,0") as workers,
            self.start_autoprimenet("--prpll", "--num-workers", "2", "--workpref", "150") as handler,
        ):
            deadline = time.monotonic() + PATIENCE
            while time.monotonic() < deadline and not self.server.proofs:
                time.sleep(0.5)
            workers.terminate()
            handler.terminate()
        self.assertTrue(self.server.proofs)
        self.contact()  # While it runs, it looks for results at most every five minutes.
        for worker, aid in enumerate(aids):
            self.assertEqual(len(self.server.sent("ar", aid)), 1)
            self.assertEqual(json.loads((self.folder / f"results-{worker}.txt").read_text())["aid"], aid)
        self.assertEqual(workers.returncode, 0)

    def test_certification(self) -> None:
        p, squarings = 216091, 8000
        size, n = (p + 7) // 8, 2**p - 1
        # A power of two, whose squares need no long arithmetic here.
        self.server.cert_start = (2**12345).to_bytes(size, "little")
        aid = self.server.offer(w=200, n=p, ns=squarings)
        self.contact("--prpll", "--workpref", "150", "--cert-work")
        self.contact()
        self.progress(aid, "CERT")
        (result,) = self.results(aid)
        end = pow(2, 12345 * pow(2, squarings, p) % p, n).to_bytes(size, "little")
        self.assertEqual(result["sha3-hash"].lower(), hashlib.sha3_256(end).digest()[::-1].hex())

    def test_p_minus_1(self) -> None:
        aid = self.fetch("--gpuowl", 4, w=4, n=15000017, sf=70, saved=1)
        self.progress(aid, "S1", "stage 1", 0.01, SIGKILL)

    def test_p_minus_1_by_hand(self) -> None:
        # AutoPrimeNet fetches no P-1 that the CPU could finish in minutes, but it registers a line by hand.
        self.contact("--gpuowl", "--workpref", "4")
        (self.folder / "worktodo.txt").write_text("Pminus1=1,2,100357,-1,50000,1000000\n")
        self.contact()
        aid = next(request["k"] for request in self.server.requests if request["t"] == "ra")
        self.progress(aid, "S1", "stage 1")
        self.progress(aid, "S2", "stage 2")
        (result,) = self.results(aid)
        self.assertEqual((result["worktype"], result["status"]), ("P-1", "F"))

    def test_trial_factoring(self) -> None:
        aid = self.fetch("--mfaktc", 12, w=2, n=50804297, sf=40, ef=54)
        self.progress(aid, "TF40-54")
        (result,) = self.results(aid)
        self.assertEqual((result["worktype"], result["bithi"], result["rangecomplete"]), ("TF", 54, True))

    def test_ecm(self) -> None:
        aid = self.fetch("--prmers", 5, w=5, n=1277, B1=200000, B2=400000, CR=2)
        self.progress(aid, None, "stage 1")
        (result,) = self.results(aid)
        self.assertEqual((result["worktype"], result["status"], result["curves"]), ("ECM", "NF", 2))


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    if INSIDE not in os.environ:
        command = ["unshare", "--map-root-user", "--net", sys.executable, "-B", *sys.argv]
        os.execvpe(command[0], command, os.environ | {INSIDE: "1"})
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("The network namespace has more than loopback, so AutoPrimeNet is not run.")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True, env={"PATH": os.environ["PATH"] + ":/usr/sbin:/sbin"})
    Checks.program, Checks.autoprimenet = (Path(word).resolve() for word in sys.argv[1:3])
    unittest.main(argv=sys.argv[:1] + sys.argv[3:], verbosity=2)


if __name__ == "__main__":
    main()
