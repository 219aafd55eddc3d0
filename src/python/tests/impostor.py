"""A server in Ballast's place, or in front of it, for answers that the real one would not give."""

import base64
import contextlib
import gzip
import io
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy
import pytest
import urllib3


class Impostor(BaseHTTPRequestHandler):
    """Keeps each start and cycle in `server.requests`, and answers it with `server.reply`: a status and a body, or a
    function from the request to a body. With no reply it asks `server.upstream`, and adds `server.additions` to the
    answer. With no upstream either, it sends a byte now and then."""

    def do_GET(self):
        self.pass_on(None) if self.server.upstream else self.send(200, {})

    def do_DELETE(self):
        self.server.deleted.append(self.path)
        self.do_GET()

    def do_PUT(self):
        data = self.rfile.read(int(self.headers["Content-Length"]))
        request = json.loads(gzip.decompress(data) if self.headers["Content-Encoding"] else data)
        reply = self.server.reply
        if "/replicas/" in self.path:
            self.server.requests.append(request | {"path": self.path.partition("?")[0]})
        if reply:
            self.send(200, reply(request)) if callable(reply) else self.send(*reply)
        elif self.server.upstream:
            self.pass_on(request)
        else:
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 100000\r\n\r\n")
            while not self.server.over.wait(0.05):
                self.wfile.write(b" ")

    do_POST = do_PUT

    def pass_on(self, request):
        """If Ballast is gone, the caller's connection breaks too."""
        with contextlib.suppress(urllib3.exceptions.HTTPError):
            reply = urllib3.request(
                self.command, self.server.upstream + self.path, json=request, retries=False, timeout=90
            )
            is_answer = reply.status == 200 and "/replicas/" in self.path
            self.send(reply.status, reply.json() | self.server.additions if is_answer else reply.data)

    def send(self, status, body):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


@pytest.fixture(name="impostor")
def impostor_fixture(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Impostor) as server:
        server.requests, server.reply, server.over = [], None, threading.Event()
        server.upstream, server.additions, server.deleted = None, {}, []
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        server.url = f"127.0.0.1:{server.server_port}"
        monkeypatch.setenv("BALLAST_URL", server.url)
        yield server
        server.over.set()
        server.shutdown()


def insisting_on(placement, receiver_of_sender=None):
    """A reply that brings an engine to a placement, and then leaves it there.

    With `receiver_of_sender` it has a table: each sender takes an expert's copy on that rank, if there is one.
    """
    table_id = receiver_of_sender and str(receiver_of_sender)

    def routes(row):
        per_rank = len(row) // len(receiver_of_sender)
        for expert in {each for each in row if row.count(each) > 1}:
            slot_on = {slot // per_rank: slot for slot, held in enumerate(row) if held == expert}
            yield {"expert": expert, "slots": [slot_on.get(rank, row.index(expert)) for rank in receiver_of_sender]}

    def reply(request):
        held, has_table = request.get("placement"), request.get("tableId") == table_id
        changed = [layer for layer, row in enumerate(placement) if not (held and has_table and held[layer] == row)]
        return {
            "shadow": False,
            "reason": "the test says so",
            "changedLayers": changed,
            "placement": placement,
            "tableId": table_id,
            "routes": [list(routes(row)) if table_id else [] for row in placement],
        }

    return reply


def unpacked(text):
    return numpy.load(io.BytesIO(base64.b64decode(text)))
