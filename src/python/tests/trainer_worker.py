"""A stock Hugging Face Trainer. Files in its working directory bring on its faults, and it logs its steps."""

import os
import time
from pathlib import Path

import torch
from transformers import Trainer, TrainerCallback, TrainingArguments
from transformers.trainer_utils import get_last_checkpoint

NODE = os.environ["NODE"]


def takes(order):
    path = Path(f"{order}-{NODE}")
    return path.exists() and not path.unlink()


class Rows(torch.utils.data.Dataset):
    def __len__(self):
        return 100_000

    def __getitem__(self, index):
        if takes("hang"):
            time.sleep(3600)
        return {"x": torch.ones(4)}


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.Linear(4, 1))

    def forward(self, x):
        if takes("crash"):
            raise RuntimeError("uncorrectable ECC error")
        time.sleep(1.0 if Path(f"slow-{NODE}").exists() else 0.2)
        return {"loss": self.layers(x).square().mean()}


class Clock(TrainerCallback):
    def on_step_end(self, args, state, control, **_):
        if state.is_world_process_zero:
            with open("steps", "a") as steps:
                print(time.time(), state.global_step, os.getpid(), file=steps)


callbacks = [Clock()]
if Path("use-callback").exists():
    from ballast_client.callbacks.trainer import BallastCallback

    callbacks.append(BallastCallback())
os.makedirs("out", exist_ok=True)
arguments = TrainingArguments(
    "out",
    max_steps=10_000,
    per_device_train_batch_size=1,
    save_steps=25,
    use_cpu=True,
    ddp_backend="gloo",
    report_to=[],
    disable_tqdm=True,
)
Trainer(Model(), arguments, train_dataset=Rows(), callbacks=callbacks).train(get_last_checkpoint("out"))
