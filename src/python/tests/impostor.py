"""A server in Ballast's place, for answers that the real one would not give."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class Impostor(BaseHTTPRequestHandler):
    """Has every job, and gives `server.reply` to all else. With no reply, it sends a byte now and then."""

    def do_GET(self):
        self.send(200, {"settings": {"dispatch": "NEAREST"}})

    def do_PUT(self):
        self.server.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        if self.server.reply:
            self.send(*self.server.reply)
            return
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 100000\r\n\r\n")
        while not self.server.over.wait(0.05):
            self.wfile.write(b" ")

    do_POST = do_PUT

    def send(self, status, body):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)


@pytest.fixture(name="impostor")
def impostor_fixture(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Impostor) as server:
        server.requests, server.reply, server.over = [], None, threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        server.url = f"127.0.0.1:{server.server_port}"
        monkeypatch.setenv("BALLAST_URL", server.url)
        yield server
        server.over.set()
        server.shutdown()
