"""A stand-in for PrimeNet on loopback, with as much of its protocol as AutoPrimeNet uses.

AutoPrimeNet has no option that names the server, so the mock is its HTTPS proxy. It forwards nothing: it answers for
PrimeNet's two names itself, under a certificate that it has made, and refuses any other.
"""

import hashlib
import json
import ssl
import subprocess
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

Fields = dict[str, str]

HOSTS = ("v5.mersenne.org", "www.mersenne.org")
NO_ASSIGNMENT = "40"
CERT = "200"


class MockPrimeNet(ThreadingHTTPServer):
    """Hands out `offers`, and keeps all that it is sent."""

    def __init__(self, folder: Path) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.offers: list[Fields] = []
        self.cert_start = b""
        self.requests: list[Fields] = []
        self.proofs: dict[str, bytes] = {}  # By MD5.
        self.strangers: list[str] = []

        self.certificate = folder / "mock.pem"
        key = folder / "mock.key"
        names = ",".join(f"DNS:{host}" for host in HOSTS)
        make = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "1", "-subj", "/CN=mock"]
        make += ["-addext", f"subjectAltName={names}", "-keyout", str(key), "-out", str(self.certificate)]
        subprocess.run(make, check=True, capture_output=True)
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(self.certificate, key)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def environment(self) -> Fields:
        """What sends a program's requests here."""
        return {"https_proxy": f"http://127.0.0.1:{self.server_port}", "REQUESTS_CA_BUNDLE": str(self.certificate)}

    def offer(self, **fields: object) -> str:
        """Adds an assignment, with the fields of a `ga` reply, and returns its id."""
        self.offers.append({"k": new_id(), "A": "1", "b": "2", "c": "-1"} | {k: str(v) for k, v in fields.items()})
        return self.offers[-1]["k"]

    def sent(self, kind: str, aid: str) -> list[Fields]:
        """The requests of a kind, such as `ap` or `ar`, about an assignment."""
        return [request for request in self.requests if request["t"] == kind and request.get("k") == aid]

    def list_results(self) -> list[dict[str, Any]]:
        """Every result that was submitted, with or without an assignment."""
        return [json.loads(request["m"]) for request in self.requests if request["t"] == "ar"]

    def transact(self, request: Fields) -> Fields:
        self.requests.append(request)
        if request["t"] == "uc":
            return {"g": request["g"], "u": request["u"], "un": "Mock", "cn": request.get("cn", "mock"), "od": "0"}
        if request["t"] == "ra":
            request["k"] = new_id()
            return {"k": request["k"]}
        if request["t"] == "ga":
            for offer in self.offers:
                if (offer["w"] == CERT) == ("cert" in request):
                    self.offers.remove(offer)
                    return offer
            return {"pnErrorResult": NO_ASSIGNMENT}
        return {}


def new_id() -> str:
    return uuid.uuid4().hex.upper()


def md5(data: bytes) -> str:
    return hashlib.md5(data).hexdigest()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: MockPrimeNet

    def do_CONNECT(self) -> None:
        if self.path.removesuffix(":443") not in HOSTS:
            self.server.strangers.append(self.path)
            self.send_error(403)
            return
        self.send_response(200)
        self.end_headers()
        self.request = self.server.tls.wrap_socket(self.connection, server_side=True)
        self.setup()
        self.close_connection = False

    def do_GET(self) -> None:
        query = self.query()
        if self.path.startswith("/proof_get_data/"):
            self.reply(md5(self.server.cert_start).encode() + self.server.cert_start)
        elif self.path.startswith("/proof_upload/"):
            need = {"0": int(query["FileSize"]) - 1}
            self.reply(json.dumps({"URLToUse": f"https://{HOSTS[1]}/proof_upload/", "need": need}).encode())
        else:
            fields = {"pnErrorResult": "0", "pnErrorDetail": "SUCCESS"} | self.server.transact(query)
            self.reply("".join(f"{key}={value}\n" for key, value in fields.items()).encode() + b"==END==\n")

    def do_POST(self) -> None:
        """Takes a proof that fits in one piece."""
        query = self.query()
        body = self.rfile.read(int(self.headers["Content-Length"]))
        proof = body.partition(b"\r\n\r\n")[2][: int(query["DataSize"])]
        self.server.proofs[md5(proof)] = proof
        self.reply(json.dumps({"FileUploaded" if md5(proof) == query["FileMD5"] else "error_status": 1}).encode())

    def finish(self) -> None:
        super().finish()
        self.request.close()

    def query(self) -> Fields:
        return dict(parse_qsl(urlsplit(self.path).query))

    def reply(self, body: bytes) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/plain; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """Says nothing."""
