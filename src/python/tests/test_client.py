import socketserver
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from conftest import free_port

from ballast_client import BallastError, Client, Refused, Unreachable
from ballast_client.client import job_path


def test_a_refusal_carries_the_servers_message(client):
    with pytest.raises(Refused, match="there is no job 'absent'") as refusal:
        client.call("GET", job_path("absent"))
    assert refusal.value.status == 404


def test_a_large_body_travels_gzipped(client, job):
    assert b"packed" in client.send("PUT", job_path(job), b" " * 100_000 + b'{"description": "packed"}')


def test_gives_up_and_names_the_address():
    url = f"127.0.0.1:{free_port()}"
    with pytest.raises(Unreachable, match=url):
        Client(url, patience=0.2).call("GET", "/jobs")


def test_retries_a_post_under_one_idempotency_key():
    keys = []

    class BusyTwice(BaseHTTPRequestHandler):
        def do_POST(self):
            keys.append(self.headers["Idempotency-Key"])
            self.send_response(503 if len(keys) < 3 else 204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), BusyTwice) as stand_in:
        threading.Thread(target=stand_in.serve_forever, daemon=True).start()
        Client(f"127.0.0.1:{stand_in.server_port}").call("POST", "/anything")
        stand_in.shutdown()
    assert keys == [keys[0]] * 3


@pytest.mark.parametrize(("answers", "attempts"), [([b"", b"", b"not TLS at all"], 3), ([b"not TLS at all"], 1)])
def test_retries_a_dropped_handshake_but_not_a_wrong_protocol(answers, attempts):
    hellos = []

    class Proxy(socketserver.BaseRequestHandler):
        def handle(self):
            hellos.append(self.request.recv(65536))
            self.request.sendall(answers[len(hellos) - 1])

    with socketserver.TCPServer(("127.0.0.1", 0), Proxy) as stand_in:
        threading.Thread(target=stand_in.serve_forever, daemon=True).start()
        with pytest.raises(BallastError, match="cannot call Ballast"):
            Client(f"https://127.0.0.1:{stand_in.server_address[1]}").call("GET", "/jobs")
        stand_in.shutdown()
    assert len(hellos) == attempts
