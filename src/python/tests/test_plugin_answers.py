"""What a plug-in makes of its settings, and of answers that a real Ballast would not give."""

import logging
import os
import subprocess
import sys
from dataclasses import replace

import numpy
import pytest
from impostor import impostor_fixture  # noqa: F401

from ballast_client import Unreachable, vllm_policy
from ballast_client._plugin.cycle import KEEP, OWN_BALANCER, Cycle, Verdict
from ballast_client._plugin.replica import Replica
from ballast_client._plugin.settings import Settings

HELD, NEXT = [[0, 1, 2, 3, 0, 1]], [[0, 1, 2, 3, 0, 2]]
CYCLE = Cycle(numpy.array(HELD), numpy.array([[5, 1, 4, 1]]), 2, 3, 1, "NEAREST", 8, wants_routes=True)
GOOD = {"placement": NEXT, "moves": 1, "reason": "", "shadow": False, "routes": [[{"expert": 2, "slots": [2, 5]}]]}


def asker(timeout=60):
    replica = Replica(Settings("job", "a", False, timeout), "job", logging.getLogger("plugin"))
    return lambda cycle=CYCLE: replica.verdict(replica.ask(cycle))


def test_a_good_answer_is_used(impostor):
    impostor.reply = 200, GOOD
    assert asker()() == Verdict(placement=NEXT, routes=GOOD["routes"])


@pytest.mark.parametrize(
    "reply",
    [
        b"",
        b"<html>a proxy's page</html>",
        [],
        {},
        GOOD | {"placement": None},
        GOOD | {"placement": NEXT * 2},
        GOOD | {"placement": [[0, 1, 2, 3, 0]]},
        GOOD | {"placement": [[0, 1, 2, 1, 0, 2]]},
        GOOD | {"placement": [[0, 1, 2, 3, 4, 2]]},
        GOOD | {"placement": [[0, 1, 2, 3, -1, 2]]},
        GOOD | {"placement": [[0, 1, 2, 3.0, 0, 2]]},
        GOOD | {"routes": []},
        GOOD | {"routes": [None]},
        GOOD | {"routes": [[{"expert": 2, "slots": [2]}]]},
        GOOD | {"routes": [[{"expert": 2, "slots": [2, 4]}]]},
    ],
)
def test_a_wrong_answer_is_not_used_and_is_logged_once(impostor, caplog, reply):
    impostor.reply, ask = (200, reply), asker()
    assert (ask(), ask()) == (KEEP, KEEP)
    assert len(caplog.records) == 1
    assert "answer" in caplog.text
    assert ask(replace(CYCLE, must_move=True)) == OWN_BALANCER


def test_an_answer_that_leaves_experts_on_a_dead_rank_is_not_used(impostor):
    impostor.reply = 200, GOOD | {"placement": HELD, "routes": None}
    assert asker()(replace(CYCLE, dead_ranks=[1], must_move=True)) == OWN_BALANCER


@pytest.mark.parametrize("reply", [None, (429, {"detail": "busy"}), (500, b"broken"), (401, {"detail": "no token"})])
def test_a_slow_or_refusing_server_changes_nothing(impostor, caplog, reply):
    impostor.reply, ask = reply, asker(timeout=0.3)
    assert (ask(), ask()) == (KEEP, KEEP)
    assert "keeps its placement" in caplog.text


def test_a_shadowed_engine_keeps_its_own_balancer_through_an_outage(impostor):
    impostor.reply, ask = (200, GOOD | {"shadow": True}), asker()
    assert ask() == OWN_BALANCER
    impostor.reply = 500, b"broken"
    assert ask() == OWN_BALANCER


def test_a_superseded_replica_comes_back_as_a_new_incarnation(impostor):
    impostor.reply, ask = (409, {"detail": "superseded"}), asker()
    assert (ask(), ask()) == (KEEP, KEEP)
    assert len({request["incarnation"] for request in impostor.requests}) == 2


def test_the_policy_gives_up_at_its_time_limit_on_a_reply_that_never_ends(impostor, monkeypatch):
    monkeypatch.setattr(vllm_policy, "_TIME_LIMIT_SECONDS", 0.3)
    with pytest.raises(Unreachable, match="did not answer within"):
        vllm_policy.rebalance_experts([[1, 2]], 2, 1, 1, 2)


def test_settings_are_read_as_people_type_them(monkeypatch):
    typed = {"JOB": " serving ", "REPLICA": "", "SHADOW": "True", "CYCLE_TIMEOUT": "2.5s"}
    for name, value in typed.items():
        monkeypatch.setenv(f"BALLAST_{name}", value)
    assert Settings.from_environment() == Settings("serving", None, True, 2.5)


@pytest.mark.parametrize(
    ("name", "value"),
    [("JOB", "org/model"), ("REPLICA", "a b"), ("SHADOW", "maybe"), ("CYCLE_TIMEOUT", "0"), ("CYCLE_TIMEOUT", "1m")],
)
def test_a_bad_setting_is_named(monkeypatch, name, value):
    monkeypatch.setenv("BALLAST_JOB", "serving")
    monkeypatch.setenv(f"BALLAST_{name}", value)
    with pytest.raises(ValueError, match=f"BALLAST_{name} is '{value}'"):
        Settings.from_environment()


@pytest.mark.parametrize(
    ("job", "says"),
    [("", ""), ("a/b", "BALLAST_JOB is 'a/b'"), ("serving", "there is no sglang.srt.eplb.eplb_manager")],
)
def test_registering_never_raises_and_loads_no_framework(installed, job, says):
    script = "import sys, ballast_client.sglang as plugin; plugin.register(); assert 'torch' not in sys.modules"
    env = {"PATH": os.environ["PATH"], "PYTHONPATH": installed["PYTHONPATH"], "BALLAST_JOB": job}
    done = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True, check=True)
    assert says in done.stderr
    assert bool(done.stderr) == bool(says)
