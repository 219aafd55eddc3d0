"""One rank of test_torch_experts.py. Generation 1 trains and dies, and generation 2 resumes from its checkpoint."""

import json
import os
import sys
import time
from pathlib import Path

import torch
import torch.distributed as dist

from ballast_client import BallastError, Client

sys.path.insert(0, str(Path(__file__).parents[1] / "examples"))
import moe_training as example

JOB, CHECKPOINT_STEP, DEATH_STEP, LAST_STEP = os.environ["BALLAST_JOB"], 20, 40, 60


def rearrange():
    """The experts that only rank 0 holds turn hot, so some must move whatever the last plan was."""
    while any(each["state"] != "DONE" for each in Client().call("GET", f"/jobs/{JOB}/experts/rearrangements")["items"]):
        time.sleep(0.05)
    live = Client().call("GET", f"/jobs/{JOB}/experts/placement")["placement"]
    counts = [
        [1000 if expert in row[len(row) // 2 :] else 100_000_000 for expert in range(example.EXPERTS)] for row in live
    ]
    Client().call("POST", f"/jobs/{JOB}/experts/loads", {"counts": counts})
    Client().call("POST", f"/jobs/{JOB}/experts/rearrangements", {"mode": "REPLAN"})


def train(trainer, steps, rearrangements=()):
    """Each rearrangement is awaited, so that the steps at which they happen do not depend on timing."""
    losses = []
    for step in steps:
        trainer.experts.step(next(ticks))
        if step in rearrangements:
            trainer.experts.flush()
            dist.barrier()
            if dist.get_rank() == 0:
                rearrange()
            while not trainer.experts.step(next(ticks)):
                dist.barrier()
        if step == CHECKPOINT_STEP > steps.start and rearrangements:
            trainer.save(checkpoint)
        losses.append(trainer.train(step))
    return losses


def copies_are_equal(trainer):
    held = [
        ((index, expert), layer.weights[slot].tolist())
        for index, layer in enumerate(trainer.layers)
        for slot, expert in enumerate(trainer.experts.layers[index].slots)
    ]
    everyone = [None, None]
    dist.all_gather_object(everyone, held)
    first = dict(everyone[0] + everyone[1])
    return all(weights == first[key] for key, weights in everyone[0] + everyone[1])


torch.set_default_dtype(torch.float64)
dist.init_process_group("gloo")
ticks = iter(range(10**9))
checkpoint = Path(f"checkpoint-{dist.get_rank()}")
result = {}
if os.environ["BALLAST_GENERATION"] == "1":
    plain = example.Trainer(f"{JOB}-plain")
    plain.start()
    result["plain"] = train(plain, range(LAST_STEP))
    balanced = example.Trainer(JOB, lead_steps=2)
    balanced.start()
    result["before"] = train(balanced, range(DEATH_STEP), (10, 30))
    result["moved"] = balanced.experts.experts_received
else:
    try:
        example.Trainer(f"{JOB}-wide").start(checkpoint)
    except BallastError as refusal:
        result["refusal"] = str(refusal)
    balanced = example.Trainer(JOB, lead_steps=2)
    balanced.start(checkpoint)
    result["resharded"] = balanced.experts.state_dict() != torch.load(checkpoint)["experts"]
    result["after"] = train(balanced, range(CHECKPOINT_STEP, LAST_STEP), (45,))
    result["equal"] = copies_are_equal(balanced)
if dist.get_rank() == 0:
    Path(f"result-{os.environ['BALLAST_GENERATION']}").write_text(json.dumps(result))
dist.barrier()
os._exit(1 if "plain" in result else 0)
