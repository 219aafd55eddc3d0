"""One host of test_frameworks.py. Each framework trains in a fork, so that it finds its ranks by itself."""

import json
import multiprocessing
import os

import accelerate
import lightning
import torch
import transformers
from transformers import Trainer

from ballast_client.collectives import Collectives

ROWS = torch.randn(16, 4, generator=torch.Generator().manual_seed(0))


class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.linear, self.rows_seen = torch.nn.Linear(4, 1), []

    def forward(self, row):
        self.rows_seen += row[:, 0].tolist()
        return {"loss": self.linear(ROWS[row[:, 0]]).square().mean()}

    def training_step(self, batch):
        return self(**batch)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)


def with_lightning(model, data):
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    trainer = lightning.Trainer(devices=1, num_nodes=2, strategy="ddp", max_epochs=1, **quiet)
    trainer.fit(model, torch.utils.data.DataLoader(data, batch_size=2))
    assert trainer.node_rank == trainer.global_rank
    return trainer.global_rank


def with_accelerate(model, data):
    accelerator, loader = accelerate.Accelerator(), torch.utils.data.DataLoader(data, batch_size=2)
    model, optimizer, loader = accelerator.prepare(model, model.configure_optimizers(), loader)
    for batch in loader:
        accelerator.backward(model(**batch)["loss"])
        optimizer.step()
        optimizer.zero_grad()
    return accelerator.process_index


def with_trainer(model, data):
    arguments = transformers.TrainingArguments(
        num_train_epochs=1, per_device_train_batch_size=2, learning_rate=0.1, save_strategy="no", disable_tqdm=True
    )
    Trainer(model, arguments, train_dataset=data).train()
    return arguments.process_index


def run(train):
    # Each host starts from other weights, so they end alike only if they train one model.
    torch.manual_seed(int(os.environ["RANK"]))
    model = Model()
    rank = train(model, [{"row": torch.tensor([n])} for n in range(len(ROWS))])
    result = {"rank": rank, "rows": model.rows_seen, "weights": model.linear.weight.tolist()}
    print(f"\n{train.__name__}: {json.dumps(result)}", flush=True)


for each in (with_lightning, with_accelerate, with_trainer):
    child = multiprocessing.get_context("fork").Process(target=run, args=(each,))
    child.start()
    child.join()
    assert child.exitcode == 0
    # The last master's port must be free before the next framework meets there.
    Collectives.from_env().barrier(each.__name__)
