"""Real torch and transformers on CPU ranks, against a real server. The set-ups are in the files named `*_cases.py`."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from ballast_client import BallastError
from ballast_client.torch_experts._optimizers import Optimizers


def run_cases(script, server, installed, folder):
    """By case, what each rank found."""
    env = {**installed, "BALLAST_URL": server.url, "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    command = [sys.executable, Path(__file__).with_name(script)]
    done = subprocess.run(command, env=env, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-5000:]
    ranks = [json.loads(file.read_text()) for file in sorted(folder.glob("rank-*.json"))]
    return {case: [rank[case] for rank in ranks] for case in ranks[0]}


@pytest.fixture(scope="module")
def cases(server, installed, tmp_path_factory):
    return run_cases("moe_cases.py", server, installed, tmp_path_factory.mktemp("moe"))


@pytest.fixture(scope="module")
def transformers_cases(server, installed, tmp_path_factory):
    return run_cases("transformers_cases.py", server, installed, tmp_path_factory.mktemp("transformers"))


@pytest.mark.parametrize(
    "case",
    [
        "data parallel",
        "own clipping",
        "masters",
        "zero",
        "dtensors in a container",
        "fsdp by slot",
        "fsdp within slots",
        "dcp",
        "dcp after start",
        "released checkpoint",
    ],
)
def test_the_loss_is_that_of_plain_torch_in_one_process(cases, case):
    plain = cases["plain torch"][0]
    assert plain["clipped"] == len(plain["losses"])
    for rank in cases[case]:
        assert "error" not in rank
        # The model of the run with master weights computes in bfloat16.
        assert rank["losses"] == pytest.approx(plain["losses"], abs=1e-3 if case == "masters" else 1e-9)
    assert sum(rank["received"] for rank in cases[case]) > 0


@pytest.mark.parametrize(
    ("case", "cure"),
    [
        ("masters left out", "their master weights as masters"),
        ("local shards", "a DTensor whole"),
        ("adafactor", "depends on the others in its tensor; give the experts to an optimiser that treats each value"),
        ("adafactor on one rank", "Adafactor's update"),
        ("lbfgs", "LBFGS could not be tried"),
        ("resume with state", "save experts.state_dict() in the checkpoint"),
        ("resume without state", "the first step is 500"),
        ("resume on fewer ranks", "on 4 ranks, but 2 are running"),
        ("job for each group", "give all data-parallel ranks one job"),
        ("zero over all ranks", "over their data-parallel group alone"),
        ("drift", "in layer 0 differ in weight 1"),
    ],
)
def test_what_would_go_wrong_stops_every_rank_and_names_the_cure(cases, case, cure):
    for rank in cases[case]:
        assert cure in rank["error"]


def test_a_run_that_was_never_balanced_can_resume(cases):
    assert cases["resume unmoved"] == [False] * 4


def test_copies_get_their_sum_once_even_inside_a_closure(cases):
    for gradients, copies in cases["closure"]:
        assert gradients == copies


def test_the_counts_of_all_replicas_arrive_once(cases):
    assert cases["counts"][0] == [[3333] * 8]


def test_pipeline_stages_share_one_job(cases):
    first, second, third, fourth = (rank["slots"] for rank in cases["pipeline"])
    # Each copy had a gradient of 1.
    squares = sum(row.count(expert) ** 2 for row in (first + second, third + fourth) for expert in range(8))
    for rank in cases["pipeline"]:
        assert rank["held"] == rank["slots"]
        assert rank["norm"] == pytest.approx(squares**0.5)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("name", ["Adadelta", "Adagrad", "Adam", "Adamax", "ASGD", "NAdam", "RAdam", "RMSprop", "SGD"])
def test_an_elementwise_optimiser_is_accepted_and_left_untouched(name, dtype):
    weight = torch.nn.Parameter(torch.ones(4, 3, 5, dtype=dtype))
    optimizer = getattr(torch.optim, name)([weight], lr=0.0, weight_decay=0.1)
    optimizer.register_step_pre_hook(lambda *_: pytest.fail("the trial ran a hook"))

    Optimizers(optimizer).check_slots_are_independent([weight])

    assert optimizer.param_groups[0]["lr"] == 0
    assert not Optimizers(optimizer).has_trained(weight)


def test_an_optimiser_that_scales_by_the_whole_tensor_is_refused_during_warm_up():
    class Lars(torch.optim.SGD):
        def step(self):
            for group in self.param_groups:
                for each in group["params"]:
                    each -= group["lr"] * each.norm() / each.grad.norm() * each.grad

    weight = torch.nn.Parameter(torch.ones(4, 3))
    with pytest.raises(BallastError, match="Lars's update of one expert depends on the others"):
        Optimizers(Lars([weight], lr=0.0)).check_slots_are_independent([weight])


def test_a_transformers_model_trains_saves_and_resumes_as_without_balancing(transformers_cases):
    for rank in transformers_cases["own loop"]:
        assert "error" not in rank
        assert rank["losses"] == pytest.approx(rank["plain"], abs=1e-5)
        assert rank["resumed"] == pytest.approx(rank["plain"][-2:], abs=1e-5)
        assert rank["saved gap"] < 1e-5
        assert rank["moved again"]
        # 2 steps, 4 ranks, 24 tokens and 2 picks. Layer 0 is dense.
        assert rank["tokens"] == [0, 384, 384]


def test_hugging_faces_trainer_trains_and_saves_as_without_balancing(transformers_cases):
    trainer = transformers_cases["trainer"][0]
    assert "error" not in trainer
    assert trainer["placements"] > 1
    assert max(trainer["saved gaps"]) < 1e-4


def test_the_transformers_example_declares_its_job_and_trains(transformers_cases):
    example = transformers_cases["example"][0]
    assert "error" not in example
    assert example["job"] == 4
    assert 0 < example["trained by"] < 1e-3
