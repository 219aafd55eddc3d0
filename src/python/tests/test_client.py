import contextlib
import socketserver
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from conftest import free_port

from ballast_client import BallastError, Client, Refused, Unreachable
from ballast_client._background import repeat
from ballast_client.client import job_path

TOKEN = "secret-0123456789abcdef"


@contextlib.contextmanager
def proxy(*replies, trickle=False):
    """Sends these bytes to one connection after another, and then closes it or sends a byte now and then."""
    requests, over = [], threading.Event()

    class Proxy(socketserver.BaseRequestHandler):
        def handle(self):
            requests.append(self.request.recv(65536))
            with contextlib.suppress(OSError):
                self.request.sendall(replies[min(len(requests), len(replies)) - 1])
                while trickle and not over.wait(0.02):
                    self.request.sendall(b" ")

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Proxy) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}", requests
        finally:
            over.set()
            server.shutdown()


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
    with proxy(*answers) as (address, hellos), pytest.raises(BallastError, match="cannot call Ballast"):
        Client(f"https://{address}").call("GET", "/jobs")
    assert len(hellos) == attempts


@pytest.mark.parametrize("body", [b"<html>Back in a moment</html>", b'{"state": "ASSI', b"", b"\xff\xfe\xfd"])
def test_a_success_that_is_not_json_is_a_failed_attempt(body):
    head = b"HTTP/1.0 200 OK\r\n\r\n"
    with proxy(head + body, head + body, head + b"[1]") as (address, _):
        with pytest.raises(Unreachable, match="is not Ballast's"):
            Client(address).call("GET", "/jobs", patience=0)
        assert Client(address).call("GET", "/jobs") == [1]


@pytest.mark.timeout(60)
@pytest.mark.parametrize("start", [b"HTTP/1.1 200 OK\r\nServer:", b"HTTP/1.1 200 OK\r\nContent-Length: 99999\r\n\r\n"])
def test_the_timeout_ends_a_reply_that_trickles(start):
    with proxy(start, trickle=True) as (address, _), pytest.raises(Unreachable, match="timed out"):
        Client(address, timeout=0.5, patience=0).call("GET", "/jobs")


def test_a_token_from_a_file_loses_its_line_break():
    with proxy(b"HTTP/1.0 204 No Content\r\n\r\n") as (address, requests):
        Client(address, TOKEN + "\r\n").call("DELETE", "/jobs/a")
    assert f"Bearer {TOKEN}\r\n".encode() in requests[0]


@pytest.mark.parametrize(
    ("token", "reply", "message"),
    [
        (f"{TOKEN}\nanother", "", "check BALLAST_TOKEN"),
        (TOKEN, f"401 No\r\n\r\n<p>\x1b[2J\nBearer {TOKEN}</p>", "<p>?[2J Bearer ***</p> (HTTP 401)"),
        (TOKEN, "307 Go\r\nLocation: https://ballast.example/\r\n\r\n", "redirects to https://ballast.example/"),
        (TOKEN, '403 No\r\n\r\n{"error": "denied"}', '{"error": "denied"} (HTTP 403)'),
    ],
)
def test_a_failure_is_one_plain_line_without_the_token(token, reply, message):
    with proxy(f"HTTP/1.0 {reply}".encode()) as (address, _), pytest.raises(BallastError) as failure:
        Client(address, token).call("GET", "/jobs")
    assert message in str(failure.value)
    assert TOKEN not in str(failure.value)


def test_no_exception_ends_a_loop_and_each_kind_is_logged_once(caplog):
    outcomes = [Unreachable("away"), Unreachable("away"), KeyError("state"), 0.0, Unreachable("again"), None]

    def attempt():
        outcome = outcomes.pop(0)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    repeat("a heartbeat", attempt, threading.Event(), retry_pause=0).join()
    assert not outcomes
    assert [(str(record.args[1]), bool(record.exc_info)) for record in caplog.records] == [
        ("away", False),
        ("'state'", True),
        ("again", False),
    ]
