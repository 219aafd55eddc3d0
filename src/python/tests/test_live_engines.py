"""The plug-ins in the engines' own balancing code, for what `test_whole_engines` cannot reach on CPU.

`Engine.cycle` and `Engine.received` check that the ranks agree and that each holds the right weights.
"""

import contextlib
import json
import signal
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import torch
from conftest import free_port
from engines.serving import engines_folder
from impostor import impostor_fixture, insisting_on, unpacked  # noqa: F401
from processes import until
from rigs.engine import STEPS_COUNTED, Engine, Shape

from ballast_client import Refused

pytestmark = pytest.mark.skipif(not engines_folder(), reason="BALLAST_TEST_ENGINES names no folder of engines")

SHAPE = Shape(layers=3, experts=32, ranks=4, slots=48)
ENGINES = {
    "vllm-sync": ("vllm", {}),
    "vllm-async": ("vllm", {"use_async": True}),
    "sglang": ("sglang", {}),
    "vllm-ascend": ("vllm_ascend", {}),
    "vllm-ascend-next": ("vllm_ascend_next", {}),
}
each_engine = pytest.mark.parametrize("mode", ["vllm-sync", "sglang", "vllm-ascend", "vllm-ascend-next"])
USES_OWN = "so the engine uses its own balancer"


def loads(seed=0):
    """Skewed towards the experts that the engines start on rank 0."""
    drawn = torch.randint(100, 200, (SHAPE.layers, SHAPE.experts), generator=torch.Generator().manual_seed(seed))
    drawn[:, 4:8] *= 8
    return drawn


def against(engine):
    """A load that is hard on the placement that the engine has now."""
    return loads().clamp(max=200).scatter(1, engine.placement()[:, : SHAPE.per_rank], 20_000)


@pytest.fixture
def start(installed, server, job, tmp_path):
    with contextlib.ExitStack() as running:

        def start(mode, shape=SHAPE, env=None, env_of_rank=None, **options):
            name, own_options = ENGINES[mode]
            env = {"BALLAST_URL": server.url, "BALLAST_JOB": job, "BALLAST_CYCLE_TIMEOUT": "120"} | (env or {})
            log = tmp_path / f"engine-{uuid.uuid4().hex}.log"
            engine = Engine(name, shape, installed["PYTHONPATH"], log, env, env_of_rank, **own_options, **options)
            return running.enter_context(engine)

        yield start


@pytest.fixture
def experts(client, job):
    return lambda path="", method="GET", body=None: client.call(method, f"/jobs/{job}/experts{path}", body)


@pytest.fixture
def hung(server):
    @contextlib.contextmanager
    def hung():
        server.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            server.process.send_signal(signal.SIGCONT)

    return hung


def nowhere():
    return {"BALLAST_URL": f"http://127.0.0.1:{free_port()}", "BALLAST_CYCLE_TIMEOUT": "1"}


def together(action, engines):
    with ThreadPoolExecutor() as threads:
        return list(threads.map(action, engines))


def job_exists(client, job):
    with contextlib.suppress(Refused):
        return bool(client.call("GET", f"/jobs/{job}/experts"))
    return False


@each_engine
def test_two_variables_are_the_whole_set_up(start, experts, mode):
    engine = start(mode, env_of_rank={1: {"BALLAST_URL": nowhere()["BALLAST_URL"]}})
    before = engine.balance(loads())
    received = engine.cycle(loads())
    after = engine.balance(loads())
    engine.cycle(loads())

    assert before < 0.8 < 0.95 < after
    settings = experts()["settings"]
    dispatch = {"vllm-sync": "HASH", "sglang": "NEAREST", "vllm-ascend": "MODULO"}.get(mode, "EVEN")
    assert (settings["delivery"], settings["dispatch"], settings["slots"]) == ("ENGINE", dispatch, SHAPE.slots)
    first = experts("/rearrangements")["items"][-1]
    assert (first["state"], first["moves"]) == ("DONE", received)
    (replica,) = experts("/replicas")
    assert replica["cycle"] == 2
    assert replica["measuredBalance"] == pytest.approx(after, abs=0.002)
    assert "No plan from Ballast" not in engine.log

    second = start(mode, env={"BALLAST_REPLICA": "second"})
    second.received()
    assert second.balance(loads()) == pytest.approx(after, abs=0.02), "it starts on the job's placement"
    assert (second.cycle(loads()), second.cycle(loads())) == (0, 0)
    assert experts("/replicas/second")["state"] == "LIVE"
    assert "FAILED" not in [each["state"] for each in experts("/rearrangements")["items"]]


@each_engine
def test_an_engine_serves_on_while_it_waits_for_an_answer(start, hung, mode):
    engine = start(mode)
    with hung():
        assert not engine.serve(loads(), steps=20)
    assert engine.cycle(loads()) > 0


@each_engine
def test_in_shadow_mode_or_out_of_reach_the_engine_does_as_it_would_alone(start, experts, mode):
    settings = {"BALLAST_JOB": ""}, {"BALLAST_SHADOW": "true"}, nowhere()
    alone, *others = (start(mode, env=env) for env in settings)
    received = alone.cycle(loads())
    for engine in others:
        assert engine.cycle(loads()) == received > 0
        assert engine.placement().equal(alone.placement())
    assert "Ballast" not in alone.log
    assert others[1].log.count(USES_OWN) == 1
    assert not experts()["settings"]["shadow"], "one replica's variable is not the job's mode"


@pytest.mark.parametrize(
    ("mode", "options", "receivers"),
    [
        ("vllm-async", {}, [3, 2, 1, 0]),
        ("sglang", {}, [3, 2, 1, 0]),
        ("vllm-ascend", {"policy_type": 3}, [3, 2, 1, 0]),
        ("vllm-ascend", {"policy_type": 3, "backend": "ALLGATHER"}, [3, 3, 3, 3]),
        ("vllm-ascend-next", {}, [3, 2, 1, 0]),
        ("vllm-ascend-next", {"backend": "ALLGATHER"}, [3, 3, 3, 3]),
    ],
)
def test_tokens_follow_a_table_until_it_is_withdrawn(start, impostor, mode, options, receivers):
    """Experts 0 and 1 are on every rank, and each rank is told to send to the one opposite."""
    others = iter([*range(2, SHAPE.experts), *range(2, 12)])
    row = [slot % SHAPE.per_rank if slot % SHAPE.per_rank < 2 else next(others) for slot in range(SHAPE.slots)]
    placement = [row] * (SHAPE.layers + 2 * (mode == "sglang"))
    impostor.reply = insisting_on(placement, [3, 2, 1, 0])
    engine = start(mode, env={"BALLAST_URL": impostor.url}, **options)
    only_expert_zero = torch.zeros_like(loads()).index_fill(1, torch.tensor(0), 12)

    def receivers_of_senders():
        by_rank = torch.tensor(engine.call("send", only_expert_zero.tolist())).unflatten(2, (SHAPE.ranks, -1)).sum(3)
        return [of_sender.sum(0).nonzero().flatten().tolist() for of_sender in by_rank]

    engine.received()
    assert receivers_of_senders() == [[rank] for rank in receivers]

    impostor.reply = 200, impostor.reply({}) | {"placement": [[0] * SHAPE.slots] * len(placement)}
    assert engine.cycle(loads()) == 0
    assert "so the engine keeps its placement" in engine.log
    assert receivers_of_senders() == [[rank] for rank in receivers]
    step, request = loads() * SHAPE.ranks, impostor.requests[-1]
    assert unpacked(request["packedSteps"])[:, -SHAPE.layers :].tolist() == [step.tolist()] * STEPS_COUNTED
    assert request["counts"][-SHAPE.layers :] == (step * STEPS_COUNTED).tolist()

    impostor.reply = insisting_on(placement, [1, 1, 1, 1])
    assert engine.cycle(loads()) == 0
    assert receivers_of_senders() == [[1]] * SHAPE.ranks

    impostor.reply = insisting_on(placement)
    assert engine.cycle(loads()) == 0
    assert receivers_of_senders() != [[1]] * SHAPE.ranks


@pytest.mark.parametrize(
    ("mode", "options", "says"),
    [
        ("vllm-sync", {"enable_eplb": False}, "--enable-eplb"),
        ("vllm-sync", {"can_balance": False}, "cannot move the experts of RigForCausalLM"),
        ("vllm-sync", {"rebalance": False}, "rebalance set to false"),
        ("sglang", {"enable_eplb": False}, "--enable-eplb"),
        ("vllm-ascend", {"enable_eplb": False}, "DYNAMIC_EPLB=true"),
        ("vllm-ascend-next", {"enable_eplb": False}, "--enable-eplb"),
    ],
)
def test_an_engine_that_cannot_be_balanced_says_why(start, mode, options, says):
    log = start(mode, replace(SHAPE, ranks=2), **options).log
    assert log.count("will not balance job") == 1
    assert says in log
    assert "will balance" not in log


def test_pause_and_rollback_reach_the_engine(start, experts):
    engine = start("vllm-sync")
    engine.cycle(loads())
    balanced = engine.placement()
    assert engine.cycle(against(engine)) > 0
    experts("/pause", "POST")
    assert engine.cycle(against(engine)) == 0
    experts(f"/rearrangements/{experts('/rearrangements')['items'][0]['id']}/rollback", "POST")
    engine.cycle(loads())
    assert engine.placement().equal(balanced)


def test_a_rank_without_the_plugin_leaves_all_to_the_engine(start, client, job):
    engines = together(lambda mode: start(mode, env_of_rank={2: {"BALLAST_JOB": ""}}), ENGINES)
    assert all(together(lambda engine: engine.cycle(loads()), engines))
    assert all("is not on in ranks [2]" in engine.log for engine in engines)
    assert not job_exists(client, job)


def test_another_version_of_the_engine_is_left_alone(start, client, job):
    engine = start("vllm-sync", other_version=True)
    assert "written for version 0.36, and here" in engine.log
    assert "has run_rebalance_experts(model_state, plan) in place of" in engine.log
    assert engine.cycle(loads()) > 0
    assert not job_exists(client, job)


@pytest.mark.parametrize("mode", ["vllm-sync", "vllm-async"])
def test_a_draft_model_is_a_job_of_its_own(start, client, job, mode):
    engine = start(mode, replace(SHAPE, nodes=2), layers_of_draft=1)
    engine.cycle(loads())
    assert engine.balance(loads()) > 0.95
    engine.call("look_at", "draft")
    engine.received()
    assert engine.balance(loads()[:1]) > 0.95
    jobs = [client.call("GET", f"/jobs/{name}/experts")["settings"] for name in (job, f"{job}-draft")]
    assert [(each["layers"], each["nodes"]) for each in jobs] == [(SHAPE.layers, 2), (1, 2)]


def test_vllm_drops_its_question_when_it_recovers_from_a_fault(start, experts, hung):
    engine = start("vllm-async")
    engine.cycle(loads())
    with hung():
        assert not engine.serve(loads(), steps=10)
        engine.call("recover_from_fault")
    until(lambda: experts("/replicas")[0]["cycle"] == 2, "the dropped question never arrived")
    until(lambda: "being made" not in experts("/replicas")[0]["reason"], "it was never answered")
    assert engine.cycle(against(engine)) > 0
    assert experts("/replicas")[0]["cycle"] == 3


@pytest.mark.parametrize("reachable", [True, False])
def test_vllm_scales_down_and_up(start, experts, reachable):
    engine = start("vllm-sync", env=None if reachable else nowhere())
    engine.cycle(loads())
    engine.call("scale_down", 3)
    engine.serving = [0, 1, 2]
    assert engine.received() > 0
    engine.cycle(loads())
    assert engine.balance(loads()) > 0.9

    engine.call("scale_up", engine.placement().tolist(), ranks=range(4))
    engine.serving = [0, 1, 2, 3]
    assert engine.received() > 0
    assert engine.balance(loads()) > 0.9
    engine.cycle(loads())
    assert (USES_OWN in engine.log) != reachable
    if reachable:
        assert [each["cause"] for each in experts("/rearrangements")["items"]].count("TOPOLOGY") == 2


@pytest.mark.parametrize("reachable", [True, False])
@pytest.mark.parametrize("change", ["lose_last_rank", "retire_last_rank"])
def test_sglang_goes_on_with_a_rank_less(start, experts, change, reachable):
    engine = start("sglang", env=None if reachable else nowhere(), elastic=True)
    engine.cycle(loads())
    engine.serve(loads(), steps=3)
    engine.kill(3)
    engine.call(change)
    engine.received()
    assert not engine.rank_loads(loads())[:, 3:].any()
    assert (USES_OWN in engine.log) != reachable

    engine.cycle(loads())
    engine.cycle(loads())
    assert not engine.rank_loads(loads())[:, 3:].any()
    if reachable:
        assert engine.balance(loads()) > 0.9
        assert "No plan from Ballast" not in engine.log
        assert "FAILED" not in [each["state"] for each in experts("/rearrangements")["items"]]


def test_elastic_ranks_hear_each_long_verdict_once(start):
    engine = start("sglang", elastic=True)
    assert engine.call("share_numbers", 10, 2_000_000) == [list(range(10))] * SHAPE.ranks


def test_vllm_ascend_samples_routing_without_its_padding(start, impostor):
    held = [[slot % SHAPE.experts for slot in range(SHAPE.slots)]] * SHAPE.layers
    impostor.reply = 200, insisting_on(held)({}) | {"changedLayers": [], "sample": True}
    engine = start("vllm-ascend", env={"BALLAST_URL": impostor.url})
    tokens = torch.arange(3 * SHAPE.layers * 2).view(3, SHAPE.layers, 2).tolist()
    engine.call("route", tokens, [True, True, False])
    engine.cycle(loads())

    assert [request["deployment"]["samples"] for request in impostor.requests] == [True, True]
    assert unpacked(impostor.requests[-1]["routing"]).tolist() == tokens[:2]


def test_vllm_ascend_keeps_its_shared_expert_in_place(start, experts):
    engine = start("vllm-ascend", replace(SHAPE, slots=52), mix_placement=True)
    assert engine.cycle(loads()) > 0
    assert engine.balance(loads()) > 0.95
    assert engine.placement().view(SHAPE.layers, SHAPE.ranks, -1)[..., -1].unique().tolist() == [SHAPE.experts]
    assert (experts()["settings"]["experts"], experts()["settings"]["slots"]) == (SHAPE.experts, SHAPE.slots)


@pytest.mark.parametrize(
    ("workload", "slots", "ranks", "nodes"),
    [("prefill_in4096", 288, 32, 4), ("decode_in1000out1000", 288, 72, 9), ("prefill_in1024", 320, 16, 2)],
)
def test_sglangs_own_tables_share_recorded_loads_evenly(start, recorded_data, workload, slots, ranks, nodes):
    steps = json.loads((recorded_data / "expert-loads/deepseek-v3.json").read_text())["steps"]
    load = next(step["load"] for step in steps if step["name"] == workload)[::10]
    shape = Shape(len(load), len(load[0]), ranks, slots, nodes)
    engine = start("sglang", replace(shape, ranks=1, nodes=1))
    (balance,) = engine.call("balance_by_tables", shape, load)
    assert balance >= 0.98
