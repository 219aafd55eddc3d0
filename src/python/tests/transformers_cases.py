"""Real transformers models for test_torch_experts.py, on 4 ranks: each with and without balancing."""

import itertools
import sys
import time
from pathlib import Path

import ranks
import tokenizers
import torch
import torch.distributed as dist
import transformers
from safetensors.torch import load_file
from transformers.distributed.checkpoint import load_optimizer_distributed, save_optimizer_distributed

from ballast_client import Client
from ballast_client.torch_experts.transformers import balance

sys.path.insert(0, str(Path(__file__).parents[1] / "examples"))
import transformers_moe as example

EXPERTS, WORDS = 8, 32


def make_model():
    config = transformers.Qwen3MoeConfig(
        vocab_size=WORDS,
        hidden_size=16,
        intermediate_size=16,
        moe_intermediate_size=8,
        num_hidden_layers=3,
        mlp_only_layers=[0],
        num_attention_heads=2,
        num_key_value_heads=2,
        num_experts=EXPERTS,
        num_experts_per_tok=2,
        initializer_range=0.3,
    )
    torch.manual_seed(0)
    transformers.Qwen3MoeForCausalLM(config).save_pretrained("model")
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({str(n): n for n in range(WORDS)}))
    words.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    transformers.PreTrainedTokenizerFast(tokenizer_object=words).save_pretrained("model")
    Path("text").write_text(" ".join(str(n * n % WORDS) for n in range(2 * 4 * example.SEQUENCE_LENGTH + 5)))


def batches(first=0):
    for step in itertools.count(first):
        yield torch.randint(WORDS, (2, 12), generator=torch.Generator().manual_seed(4 * step + dist.get_rank()))


def saved_gap(one, other):
    one, other = (load_file(f"{folder}/model.safetensors") for folder in (one, other))
    return max(float((one[name] - other[name]).abs().max()) for name in one)


def own_loop():
    """Experts on 2 ranks, and sharded over 2 more. It saves while they are moved, trains on, and resumes."""
    job = ranks.new_job(layers=3, experts=EXPERTS, ranks=2, slots=EXPERTS)
    model, optimizer = example.load("model", expert_ranks=2)
    steps = example.train(model, optimizer, batches())
    with balance(model, optimizer, job, lead_steps=1) as experts:
        losses = list(itertools.islice(steps, 2))
        experts.flush()
        dist.barrier()
        counts = Client().call("GET", f"/jobs/{job}/experts/loads")["counts"]
        unmoved = experts.state_dict()
        ranks.rearrange(job)
        while experts.state_dict() == unmoved:
            losses.append(next(steps))
        losses += itertools.islice(steps, 2)
        saved_at = len(losses)
        save_optimizer_distributed(model, optimizer, "optimizer")
        model.save_pretrained("balanced")
        losses += itertools.islice(steps, 2)
        moved_again = experts.state_dict() != unmoved

    model, optimizer = example.load("balanced", expert_ranks=2)
    with balance(model, optimizer, job):
        load_optimizer_distributed(model, optimizer, "optimizer")
        resumed = list(itertools.islice(example.train(model, optimizer, batches(saved_at)), 2))

    model, optimizer = example.load("model", expert_ranks=2)
    steps = example.train(model, optimizer, batches())
    plain = list(itertools.islice(steps, saved_at))
    model.save_pretrained("plain")
    plain += itertools.islice(steps, 2)
    return {
        "losses": losses,
        "plain": plain,
        "resumed": resumed,
        "moved again": moved_again,
        "tokens": [sum(layer) for layer in counts],
        "saved gap": saved_gap("plain", "balanced"),
    }


class Rearranging(transformers.TrainerCallback):
    def __init__(self, job, experts):
        self.job, self.experts, self.placements = job, experts, set()

    def on_step_begin(self, args, state, control, **_):
        self.placements.add(str(self.experts.state_dict()))
        if state.global_step == 1:
            ranks.rearrange(self.job)
            while Client().call("GET", f"/jobs/{self.job}/experts/rearrangements")["items"][0]["state"] == "STAGING":
                time.sleep(0.02)


def run_trainer(folder, job=None):
    model, _ = example.load("model", expert_ranks=2)
    rows = torch.randint(WORDS, (64, 12), generator=torch.Generator().manual_seed(0))
    arguments = transformers.TrainingArguments(
        folder,
        use_cpu=True,
        learning_rate=0.01,
        max_steps=6,
        save_steps=4,
        save_only_model=True,
        per_device_train_batch_size=2,
        disable_tqdm=True,
    )
    data = [{"input_ids": row, "labels": row} for row in rows]
    trainer = transformers.Trainer(model, arguments, train_dataset=data)
    if not job:
        return trainer.train()
    with balance(model, trainer.create_optimizer(), job, lead_steps=1) as experts:
        watcher = Rearranging(job, experts)
        trainer.add_callback(watcher)
        trainer.train()
    return len(watcher.placements)


def trainer():
    job = ranks.new_job(layers=3, experts=EXPERTS, ranks=2, slots=EXPERTS)
    run_trainer("plain-run")
    placements = run_trainer("balanced-run", job)
    gaps = [saved_gap(f"plain-run/checkpoint-{step}", f"balanced-run/checkpoint-{step}") for step in (4, 6)]
    return {"placements": placements, "saved gaps": gaps}


def whole_example():
    sys.argv[1:] = ["model", "text", "trained", "--job", job := ranks.new_name()]
    example.main()
    return {"job": Client().call("GET", f"/jobs/{job}/experts")["ranks"], "trained by": saved_gap("model", "trained")}


if __name__ == "__main__":
    make_model()
    ranks.run({"own loop": own_loop, "trainer": trainer, "example": whole_example}, 4)
