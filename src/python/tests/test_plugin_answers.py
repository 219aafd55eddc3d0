"""What a plug-in makes of its settings, and of answers that a real Ballast would not give."""

import logging
import os
import subprocess
import sys
from dataclasses import replace

import numpy
import pytest
from impostor import impostor_fixture, unpacked  # noqa: F401

from ballast_client._plugin.cycle import Cycle, Loads, Measured
from ballast_client._plugin.deployment import Deployment, model_name
from ballast_client._plugin.replica import Replica
from ballast_client._plugin.settings import Settings
from ballast_client._plugin.verdict import KEEP, OWN_BALANCER

HELD, NEXT = [[0, 1, 2, 3, 0, 1]], [[0, 1, 2, 3, 0, 2]]
DEPLOYMENT = Deployment("engine 1", "model", "DECODE", "device", "backend", 4, 2, 8, 1, "EVEN", "PER_RANK", False)
CYCLE = Cycle(DEPLOYMENT, numpy.array(HELD), 4, 2, 3, 1, Loads(numpy.array([[5, 1, 4, 1]])))
UNCHANGED = {"shadow": False, "reason": "", "changedLayers": [], "tableId": "first"}
GOOD = UNCHANGED | {"changedLayers": [0], "placement": NEXT, "routes": [[{"expert": 2, "slots": [2, 5]}]]}
BROKEN = 500, b"broken"


@pytest.fixture(autouse=True)
def at_exit(monkeypatch):
    """What a replica has left to be done when its process ends."""
    calls = []
    monkeypatch.setattr("multiprocessing.util.Finalize", lambda _, call, args, **__: calls.append(lambda: call(*args)))
    return calls


@pytest.fixture
def ask(impostor):
    replica = Replica(Settings("job", None, False, 60), "job", logging.getLogger("plugin"))

    def ask(reply, cycle=CYCLE, routing=None):
        impostor.reply = reply if isinstance(reply, tuple) else (200, reply)
        return replica.verdict(replica.ask(cycle, Measured(routing=routing)))

    return ask


def test_a_model_is_known_by_its_served_name_wherever_its_files_lie():
    names = ["deepseek-ai/DeepSeek-R1", "/mnt/models/deepseek-r1/", "deepseek-ai/DeepSeek-V3"]
    from_hub, from_disk, other = (model_name("DeepseekV3ForCausalLM", name) for name in names)
    assert from_hub == from_disk != other


def test_a_good_answer_is_used_and_its_table_is_named_from_then_on(ask, impostor):
    plan = ask(GOOD).plan
    assert (plan.placement.tolist(), plan.table[0, :, 1:].tolist(), plan.layers) == (NEXT, [[1, 2, 3], [1, 5, 3]], [0])
    assert ask(UNCHANGED) == KEEP
    assert ask(UNCHANGED | {"shadow": True}) == OWN_BALANCER
    ask(UNCHANGED)
    assert [request["tableId"] for request in impostor.requests] == [None, "first", "first", None]


def test_routes_are_asked_for_again_once_the_engine_has_made_its_own_maps(ask, impostor):
    cycle = replace(CYCLE, deployment=replace(DEPLOYMENT, dispatch="NEAREST"))
    without_table = GOOD | {"tableId": None}
    ask(without_table, cycle)
    ask(without_table, replace(cycle, must_move=True))
    ask(without_table, cycle)
    ask(UNCHANGED | {"shadow": True}, cycle)
    ask(without_table, cycle)
    assert [request["tableId"] is not None for request in impostor.requests] == [True, False, True, False, True]


def test_ranks_that_route_the_same_tokens_get_one_table_whatever_the_answer(ask):
    table = ask(GOOD, replace(CYCLE, deployment=replace(DEPLOYMENT, tables="EQUAL"))).plan.table
    assert table[0, :, 2].tolist() == [2, 2]


def test_a_layer_that_moves_is_changed_even_if_the_answer_does_not_name_it(ask):
    assert ask(GOOD | {"changedLayers": [7]}).plan.layers == [0]


@pytest.mark.parametrize(
    "reply",
    [
        b"",
        b"<html>a proxy's page</html>",
        [],
        {},
        GOOD | {"changedLayers": None},
        GOOD | {"placement": None},
        GOOD | {"placement": NEXT * 2},
        GOOD | {"placement": [[0, 1, 2, 3, 0]]},
        GOOD | {"placement": [[0, 1, 2, 1, 0, 2]]},
        GOOD | {"placement": [[0, 1, 2, 3, 4, 2]]},
        GOOD | {"placement": [[0, 1, 2, 3, -1, 2]]},
        GOOD | {"placement": [[0, 1, 2, 3.0, 0, 2]]},
        GOOD | {"placement": [[0, 1, 2, 3, 0, 2**70]]},
        GOOD | {"routes": None},
        GOOD | {"routes": []},
        GOOD | {"routes": [None]},
        GOOD | {"routes": [[{"expert": 2, "slots": [2]}]]},
        GOOD | {"routes": [[{"expert": 2, "slots": [2, 4]}]]},
        GOOD | {"routes": [[{"expert": 2, "slots": [2, -1]}]]},
        GOOD | {"routes": [[{"expert": 2, "slots": [2, 6]}]]},
    ],
)
def test_a_wrong_answer_is_not_used_and_is_logged_once(ask, caplog, reply):
    ask(GOOD)
    assert (ask(reply), ask(reply)) == (KEEP, KEEP)
    assert len(caplog.records) == 1
    assert "answer" in caplog.text
    assert ask(reply, replace(CYCLE, must_move=True)) == OWN_BALANCER


def test_an_answer_that_leaves_experts_on_a_dead_rank_is_not_used(ask):
    assert ask(GOOD | {"placement": HELD}, replace(CYCLE, dead_ranks=[1], must_move=True)) == OWN_BALANCER


def test_a_placement_outlasts_a_short_absence_of_ballast_but_not_a_long_one(ask):
    assert ask(BROKEN) == OWN_BALANCER, "Ballast has not placed it"
    ask(GOOD)
    assert [ask(BROKEN) for _ in range(4)] == [KEEP, KEEP, OWN_BALANCER, OWN_BALANCER]


@pytest.mark.parametrize("before", [UNCHANGED | {"shadow": True}, UNCHANGED])
def test_a_start_that_brings_no_placement_does_not_hold_off_the_engine(ask, before):
    ask(before, replace(CYCLE, loads=None))
    assert ask(BROKEN) == OWN_BALANCER


@pytest.mark.parametrize("status", [401, 403, 404, 409, 422])
def test_a_replica_that_is_refused_or_dropped_balances_itself(ask, status):
    ask(GOOD)
    assert ask((status, {"detail": "no"})) == OWN_BALANCER


def test_an_answer_that_never_ends_is_given_up(impostor, caplog):
    replica = Replica(Settings("job", "a", False, 0.3), "job", logging.getLogger("plugin"))
    assert replica.verdict(replica.ask(CYCLE, Measured())) == OWN_BALANCER
    assert "did not answer" in caplog.text


def test_a_replica_whose_name_another_process_took_comes_back_under_a_new_one(ask, impostor):
    for _ in range(2):
        ask((409, {"detail": "superseded", "field": "incarnation"}))
    assert len({request["incarnation"] for request in impostor.requests}) == 2
    assert len({request["path"].partition("/cycles")[0] for request in impostor.requests}) == 2


def test_a_replica_says_when_it_stops(ask, impostor, at_exit):
    ask(UNCHANGED)
    (leave,) = at_exit
    leave()
    (request,) = impostor.requests
    assert impostor.deleted == [f"{request['path'].partition('/cycles')[0]}?incarnation={request['incarnation']}"]


def test_a_note_is_logged_once(ask, caplog):
    for _ in range(2):
        ask(UNCHANGED | {"notes": ["the device is unknown"]})
    assert caplog.text.count("the device is unknown") == 1


def test_an_unexpected_error_is_logged_with_its_traceback(ask, caplog):
    assert ask(GOOD, replace(CYCLE, loads=Loads(None))) == OWN_BALANCER
    assert "AttributeError" in caplog.text
    assert "Traceback" in caplog.text


@pytest.mark.parametrize("largest", [255, 256, 65_536])
def test_steps_and_routing_arrive_whole_without_their_empty_rows(ask, impostor, largest):
    steps = numpy.array([[[largest, 0, 1, 0]], [[0, 0, 0, 0]], [[3, 1, 1, 1]], [[1, 1, 1, 1]]])
    ask(UNCHANGED, replace(CYCLE, loads=Loads(steps.sum(0), steps)), routing=numpy.array([[[3]], [[-1]], [[4]], [[0]]]))
    (request,) = impostor.requests
    assert unpacked(request["packedSteps"]).tolist() == steps[[0, 2, 3]].tolist()
    assert unpacked(request["routing"]).tolist() == [[[3]], [[0]]]
    assert request["deployment"]["batch"] == 6


def test_a_real_ballast_knows_the_names_that_the_plugins_make_up(server, client, job, monkeypatch, caplog):
    monkeypatch.setenv("BALLAST_URL", server.url)
    of_sglang = ["none", "deepep_normal", "deepep_low_latency", "deepep_v2_direct", "deepep_v2_hybrid", "mori_async_ll"]
    of_ascend = ["allgather", "mc2", "mc2_hierarchy", "fused_mc2", "alltoall"]
    for backend in *of_sglang, *of_ascend:
        hardware = "Ascend910B3" if backend in of_ascend else "NVIDIA H100 80GB HBM3"
        deployment = replace(DEPLOYMENT, hardware=hardware, backend=backend, hidden=7168, expert_width=2048)
        cycle = replace(CYCLE, deployment=deployment, nodes=2, loads=Loads(CYCLE.loads.counts * 100, steps_counted=4))
        replica = Replica(Settings(job, backend, False, 60), job, logging.getLogger("plugin"))
        replica.verdict(replica.ask(cycle, Measured()))
        assert client.call("GET", f"/jobs/{job}/experts/replicas/{backend}")["costs"], caplog.text


def test_settings_are_read_as_people_type_them(monkeypatch):
    typed = {"JOB": " serving ", "REPLICA": "", "SHADOW": "True", "CYCLE_TIMEOUT": "2.5s"}
    for name, value in typed.items():
        monkeypatch.setenv(f"BALLAST_{name}", value)
    assert Settings.from_environment() == Settings("serving", None, True, 2.5)


def test_the_job_of_a_launcher_does_not_switch_the_plugin_on(monkeypatch):
    monkeypatch.setenv("BALLAST_LAUNCHED_JOB", "training")
    monkeypatch.setenv("BALLAST_JOB", "training")
    assert Settings.from_environment() is None
    monkeypatch.setenv("BALLAST_JOB", "rollouts")
    assert Settings.from_environment().job == "rollouts"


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
    [("", ""), ("a/b", "BALLAST_JOB is 'a/b'"), ("serving", "there is no sglang.srt.model_executor.model_runner")],
)
def test_registering_never_raises_and_loads_no_framework(installed, job, says):
    script = "import sys, ballast_client.sglang as plugin; plugin.register(); assert 'torch' not in sys.modules"
    env = {"PATH": os.environ["PATH"], "PYTHONPATH": installed["PYTHONPATH"], "BALLAST_JOB": job}
    done = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True, check=True)
    assert says in done.stderr
    assert bool(done.stderr) == bool(says)
