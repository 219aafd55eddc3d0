"""Trains a Hugging Face mixture of experts on a text file, while Ballast balances its experts.

    ./ballast serve &
    torchrun --nproc-per-node 8 src/python/examples/transformers_moe.py Qwen/Qwen3-30B-A3B corpus.txt trained

The call of `balance` is all that Ballast needs.
"""

import argparse
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer
from transformers.distributed import DistributedConfig

from ballast_client.torch_experts.transformers import balance

SEQUENCE_LENGTH = 512


def load(name: str, expert_ranks: int) -> tuple[Any, torch.optim.Optimizer]:
    parallelism = DistributedConfig(fsdp_size=int(os.environ["WORLD_SIZE"]), ep_size=expert_ranks)
    model = AutoModelForCausalLM.from_pretrained(name, distributed_config=parallelism).train()
    # The experts and the other weights are on different meshes, which one foreach call cannot mix.
    return model, torch.optim.AdamW(model.parameters(), lr=1e-4, foreach=False)


def train(model: Any, optimizer: torch.optim.Optimizer, batches: Iterable[torch.Tensor]) -> Iterator[float]:
    for tokens in batches:
        loss = model(tokens, labels=tokens).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        yield loss.item()


def main() -> None:
    parser = argparse.ArgumentParser(description="Train an MoE model under Ballast, found at BALLAST_URL.")
    parser.add_argument("model", help="its name or folder")
    parser.add_argument("text", type=Path)
    parser.add_argument("output", help="the folder for the trained model")
    parser.add_argument("--job", default="transformers-moe")
    args = parser.parse_args()
    rank, ranks = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])

    model, optimizer = load(args.model, expert_ranks=ranks)
    tokens = AutoTokenizer.from_pretrained(args.model)(args.text.read_text(), return_tensors="pt").input_ids[0]
    whole_steps = len(tokens) - len(tokens) % (ranks * SEQUENCE_LENGTH)
    batches = tokens[:whole_steps].view(-1, ranks, 1, SEQUENCE_LENGTH)[:, rank].to(model.device)

    with balance(model, optimizer, args.job):
        for step, loss in enumerate(train(model, optimizer, batches)):
            if rank == 0:
                print(f"step {step}: loss {loss:.4f}")
        model.save_pretrained(args.output)


if __name__ == "__main__":
    main()
