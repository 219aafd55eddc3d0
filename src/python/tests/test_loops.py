"""Each background loop, behind a proxy that answers every route wrongly a few times before it relays again."""

import contextlib
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import urllib3
from processes import until

from ballast_client import Client
from ballast_client.client import job_path
from ballast_client.experts import ExpertRank
from ballast_client.federated_client import FederatedClient
from ballast_client.federation import ClientInfo, Federation
from ballast_client.roster import Member

WRONG_REPLIES = [
    (200, b"<html>Back in a moment</html>"),
    (200, b'{"status": "ok"}'),
    (404, b"default backend"),
    (500, b"<html>Internal error</html>"),
]
LOOPS = ("heartbeat", "instruction", "loads")


@pytest.fixture
def proxy(server):
    calls = Counter()

    class Proxy(BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            route = self.path.partition("?")[0].rpartition("/")[2]
            calls[route] += 1
            if route in LOOPS and calls[route] <= len(WRONG_REPLIES):
                status, data = WRONG_REPLIES[calls[route] - 1]
            else:
                reply = urllib3.PoolManager().request(
                    self.command, server.url + self.path, body=body, headers=dict(self.headers)
                )
                status, data = reply.status, reply.data
            with contextlib.suppress(OSError):
                self.send_response(status)
                self.end_headers()
                self.wfile.write(data)

        do_GET = do_PUT = do_POST = do_DELETE = relay

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as stand_in:
        threading.Thread(target=stand_in.serve_forever, args=(0.01,), daemon=True).start()
        stand_in.client, stand_in.calls = Client(f"127.0.0.1:{stand_in.server_port}"), calls
        yield stand_in
        stand_in.shutdown()


def test_a_members_heartbeats_go_on(proxy, client, job):
    client.call("PUT", job_path(job, "roster"), {"maxWorkers": 1, "lease": "10m", "hangTimeout": "2s"})
    with Member(proxy.client, job, "a", endpoint="192.0.2.1:1") as member:
        until(lambda: proxy.calls["heartbeat"] > len(WRONG_REPLIES) + 1, "two good heartbeats")
        assert member.state == "ASSIGNED"


def test_a_federated_clients_heartbeats_go_on(proxy, client, job):
    Federation(job, client).declare(2, rounds=1)
    member = FederatedClient(job, "a", ClientInfo(samples=1), proxy.client)
    member.register()
    stop, replies = threading.Event(), []
    member.keep_alive(0.01, stop, replies.append)
    until(lambda: replies, "a good heartbeat")
    stop.set()
    assert "heartbeatInterval" in replies[0]


def test_a_rank_loses_no_counts_and_still_follows(proxy, client, job):
    path = job_path(job, "experts")
    client.call("PUT", path, {"layers": 1, "experts": 4, "ranks": 2, "slots": 4, "trigger": "MANUAL"})
    staged = []
    with ExpertRank(proxy.client, job, 0, stage=staged.append, switch=print, abort=print, report_interval=0.05) as rank:
        rank.start()
        rank.report([[900, 700, 10, 5]])
        until(lambda: client.call("GET", f"{path}/loads")["counts"] == [[900, 700, 10, 5]], "the counts")
        client.call("POST", f"{path}/rearrangements", {})
        until(lambda: staged, "the rank to stage")
        rank.step(0)
