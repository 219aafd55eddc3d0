"""The plug-ins in a whole vLLM and a whole SGLang, against a real server. Every completion must equal transformers'.

An engine takes long to start, so each test takes one through many things. Its calls pass through the impostor, which
notes them, and answers by itself where a test needs one particular plan.
"""

import contextlib
import subprocess
import sys
import time

import numpy
import pytest
from engines.ray_cluster import ray_cluster
from engines.serving import EXPERTS, PICKS, RANKS, SLOTS, TESTS, Sglang, Vllm, engines_folder
from impostor import impostor_fixture, insisting_on, unpacked  # noqa: F401
from processes import until

from ballast_client import Refused

pytestmark = [
    pytest.mark.skipif(not engines_folder(), reason="BALLAST_TEST_ENGINES names no folder of engines"),
    pytest.mark.whole_engine,
    pytest.mark.timeout(1800),
]

MOE_LAYERS, LARGEST_STEP = 3, 96 + RANKS
FACTS = {
    "qwen": {"model": "Qwen3MoeForCausalLM tiny"},
    "deepseek": {"model": "DeepseekV3ForCausalLM tiny", "routerGroups": 4, "routerGroupPicks": 2},
}
FIRST_ROW = [slot % EXPERTS for slot in range(SLOTS)]
# Experts 0 to 3 are on both ranks, 4 to 9 on rank 1 and the others on rank 0.
MIRRORED_ROW = [*range(10, 16), *range(4), *range(10)]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    subprocess.run([sys.executable, "-m", "engines.models", folder], cwd=TESTS, check=True)
    return folder


@pytest.fixture
def run(models, installed, server, client, job, impostor, tmp_path):
    def start(engine_type, model, dense_layers=0, variables=None, **options):
        env = {"BALLAST_URL": impostor.url, "BALLAST_JOB": job, "BALLAST_CYCLE_TIMEOUT": "15"}
        engine = engine_type(models / model, installed["PYTHONPATH"], tmp_path, env | (variables or {}), **options)
        return Run(engine, model, dense_layers, impostor, server, experts)

    def experts(path="", method="GET", body=None):
        return client.call(method, f"/jobs/{job}/experts{path}", body)

    # No backend that runs on CPU makes a sample pay, so Ballast would not ask for one.
    impostor.upstream, impostor.additions = server.url, {"sample": True}
    start.experts = experts
    yield start
    if server.process.poll() is not None:
        server.start()


class Run:
    """`dense_layers` are those that the engine has in its maps."""

    def __init__(self, engine, model, dense_layers, impostor, server, experts):
        self.engine, self.model, self.dense, self.impostor = engine, model, dense_layers, impostor
        self.server, self.experts = server, experts

    @property
    def cycles(self):
        return [request for request in self.impostor.requests if "/cycles/" in request["path"]]

    def serve_cycles(self, count, **options):
        """Returns the last cycle's request."""
        wanted = len(self.cycles) + count
        self.engine.serve_until(lambda: len(self.cycles) >= wanted, **options)
        return self.cycles[-1]

    def insist_on(self, rows, receivers=None, **options):
        """Returns the first request after the change, and how many layers went through the exchange of weights."""
        placement, table_id = [FIRST_ROW] * self.dense + rows, receivers and str(receivers)
        exchanges, seen = self.engine.exchanges(), len(self.cycles)
        self.impostor.reply = insisting_on(placement, receivers)

        def arrival():
            return [
                each for each in self.cycles[seen:] if (each["placement"], each["tableId"]) == (placement, table_id)
            ]

        return self.engine.serve_until(arrival, **options)[0], self.engine.exchanges() - exchanges

    def is_balanced_by_ballast(self):
        def done():
            mine = [each for each in self.experts("/rearrangements")["items"] if each["replica"] != "earlier"]
            return any(each["state"] == "DONE" and each["moves"] > 0 for each in mine)

        self.engine.serve_until(done)
        assert self.cycles[-1]["placement"] != self.cycles[0]["placement"]
        assert any(cycle["stallSeconds"] > 0 for cycle in self.cycles)
        assert self.engine.log.count("Ballast's plug-in will balance") == 1
        assert "ballast_client/" not in self.engine.log, "a traceback goes through the plug-in"

    def knows_itself(self, **particulars):
        deployment = dict(self.cycles[-1]["deployment"])
        assert 1 <= deployment.pop("batch") <= LARGEST_STEP
        sizes = {"hidden": 64, "expertWidth": 64, "expertBytes": 3 * 64 * 64 * 4, "picks": PICKS}
        names = FACTS[self.model] | {"phase": "MIXED", "hardware": "cpu", "dispatch": "EVEN"}
        assert deployment == sizes | names | particulars | {"samples": True}
        assert self.experts()["settings"]["denseLayers"] == list(range(self.dense))
        assert self.engine.log.count("Ballast notes for job") == 1, "that it does not know this device"

        steps = numpy.concatenate([unpacked(each["packedSteps"]) for each in self.cycles if "packedSteps" in each])
        assert steps.sum(2).max() <= LARGEST_STEP * PICKS
        assert (steps % RANKS).any(), "every rank has counted each pick"
        bands = [band for cycle in self.cycles for band in cycle["timing"]]
        assert {band["phase"] for band in bands} == {"PREFILL", "DECODE"}
        assert max(band["tokens"] for band in bands if band["phase"] == "DECODE") <= 6

        sample = self.engine.serve_until(lambda: [each["routing"] for each in self.cycles if "routing" in each])
        for token in numpy.concatenate(list(map(unpacked, sample))):
            assert numpy.sort(token).tolist() in self.engine.expected["routing"]

    def follows_tables(self, receivers_by_sender):
        """Each sender is told to take the other rank's copies. Returns the layers exchanged for that alone."""
        self.insist_on([MIRRORED_ROW] * MOE_LAYERS)
        _, exchanged = self.insist_on([MIRRORED_ROW] * MOE_LAYERS, receivers=[1, 0])
        for sender, receiver in receivers_by_sender.items():
            cycle = self.serve_cycles(2, **({} if sender is None else {"rank": sender}))
            counts = numpy.array(cycle["counts"][self.dense :])
            expected = numpy.stack([counts[:, 10:].sum(1), counts[:, 4:10].sum(1)], 1)
            expected[:, receiver] += counts[:, :4].sum(1)
            assert counts[:, :4].any()
            assert cycle["rankLoads"][self.dense :] == expected.tolist()
            assert cycle["stallSeconds"] == 0, "nothing changed, and so nothing was done"
        return exchanged

    def exchanges_for_one_layer(self):
        return self.insist_on([MIRRORED_ROW, MIRRORED_ROW[::-1], MIRRORED_ROW], receivers=[1, 0])[1]

    def outlives_ballast(self):
        self.impostor.reply = None
        self.server.kill()
        while "so the engine keeps its placement" not in self.engine.log:
            assert self.engine.is_right()
            time.sleep(3)
        assert self.engine.is_right()

    def fails_the_control(self):
        self.engine.make_exchange("broken")
        self.impostor.reply = insisting_on([FIRST_ROW] * (self.dense + MOE_LAYERS))
        until(lambda: not self.engine.is_right(), "the answers stayed right though no weights moved")


def place_an_earlier_replica(experts, dense_layers):
    """Returns its placement, which suits other traffic than the test's."""
    layers = dense_layers + MOE_LAYERS
    shape = {"layers": layers, "denseLayers": list(range(dense_layers)), "experts": EXPERTS, "ranks": RANKS}
    experts(method="PUT", body=shape | {"slots": SLOTS, "delivery": "ENGINE"})
    counts = [[0] * EXPERTS] * dense_layers + [[2] * 4 + [8] * 4 + [2] * 2 + [30] * 6] * MOE_LAYERS
    placement = [FIRST_ROW] * layers
    for number in 1, 2:
        cycle = {"incarnation": "first", "placement": placement, "counts": counts}
        placement = experts(f"/replicas/earlier/cycles/{number}?wait=60s", "PUT", cycle)["placement"]
    assert placement != [FIRST_ROW] * layers
    return placement


def test_vllm_with_tensor_parallelism_and_synchronous_moves(run):
    vllm = run(Vllm, "qwen", parallelism="-tp 2", use_async=False)
    with vllm.engine:
        vllm.is_balanced_by_ballast()
        vllm.knows_itself(engine="vllm 0.36.0", backend="none", tables="EQUAL")
        assert vllm.follows_tables({None: 1}) == 0
        assert vllm.exchanges_for_one_layer() == 1
        vllm.outlives_ballast()
        vllm.fails_the_control()


def test_vllm_with_data_parallelism_and_asynchronous_moves_from_a_warm_start(run):
    placement = place_an_earlier_replica(run.experts, dense_layers=0)
    vllm = run(Vllm, "deepseek", parallelism="-dp 2 --api-server-count 1", use_async=True)
    with vllm.engine:
        assert vllm.engine.exchanges() == MOE_LAYERS
        vllm.is_balanced_by_ballast()
        assert (vllm.cycles[0]["placement"], vllm.cycles[0]["stallSeconds"]) == (placement, 0)
        vllm.knows_itself(engine="vllm 0.36.0", backend="allgather_reducescatter", dispatch="HASH", tables="PER_RANK")
        run.experts(method="PATCH", body={"dispatch": "TABLE", "minGain": 0})
        vllm.engine.serve_until(lambda: vllm.cycles[-1]["tableId"])
        assert vllm.follows_tables({0: 1, 1: 0}) == 0

        vllm.impostor.reply = 409, {"detail": "another model"}
        vllm.engine.serve_until(lambda: vllm.cycles[-1]["placement"] != [MIRRORED_ROW] * MOE_LAYERS)
        assert "uses its own balancer: another model" in vllm.engine.log
        vllm.insist_on([MIRRORED_ROW] * MOE_LAYERS)
        vllm.outlives_ballast()
        vllm.fails_the_control()


def test_vllm_on_ranks_that_ray_starts(run, installed, tmp_path):
    with ray_cluster(installed["PYTHONPATH"], tmp_path) as variables:
        parallelism = "-dp 2 --api-server-count 1 --data-parallel-backend ray"
        vllm = run(Vllm, "qwen", variables=variables, parallelism=parallelism, use_async=False)
        with vllm.engine:
            vllm.is_balanced_by_ballast()


def test_vllm_with_a_job_for_each_pipeline_stage(run, client, job):
    def is_done(stage):
        with contextlib.suppress(Refused):
            history = client.call("GET", f"/jobs/{job}-stage{stage}/experts/rearrangements")["items"]
            return any(each["state"] == "DONE" and each["moves"] > 0 for each in history)

    vllm = run(Vllm, "qwen", parallelism="-tp 2 -pp 2", use_async=False)
    with vllm.engine:
        vllm.engine.serve_until(lambda: is_done(0) and is_done(1))
        stages = [client.call("GET", f"/jobs/{job}-stage{stage}/experts")["settings"] for stage in (0, 1)]
        assert sum(stage["layers"] for stage in stages) == MOE_LAYERS
        assert "ballast_client/" not in vllm.engine.log, "a traceback goes through the plug-in"


def test_sglang_one_layer_at_a_time_and_through_a_trial(run):
    sglang = run(Sglang, "qwen", more="--eplb-rebalance-layers-per-chunk 1")
    with sglang.engine:
        sglang.is_balanced_by_ballast()
        sglang.knows_itself(engine="sglang 1.0.1", backend="none", tables="EQUAL")

        # SGLang's own balancer goes through every layer in every cycle, which now takes time.
        sglang.engine.make_exchange("slow")
        trial = f"/trials/{run.experts('/trials', 'POST', {})['id']}"
        sglang.engine.serve_until(lambda: run.experts(trial)["verdict"] != "RUNNING")
        assert run.experts(trial)["verdict"] == "FASTER"
        sglang.engine.make_exchange("quick")

        sglang.follows_tables({None: 1})
        assert sglang.exchanges_for_one_layer() == 1
        sglang.fails_the_control()


def test_sglang_from_a_warm_start(run):
    placement = place_an_earlier_replica(run.experts, dense_layers=1)
    sglang = run(Sglang, "deepseek", dense_layers=1)
    with sglang.engine:
        sglang.is_balanced_by_ballast()
        assert sglang.cycles[0]["placement"] == placement
        sglang.knows_itself(engine="sglang 1.0.1", backend="none", tables="EQUAL")
        sglang.follows_tables({None: 1})
        sglang.outlives_ballast()
        sglang.fails_the_control()
