"""What `runner.need_dump` asks for. Paddle's own dump comes only with a whole epoch, so its lines are written here."""

from pathlib import Path
from typing import Any

import numpy as np


class Dump:
    """One round's file. `names` are the variables to fetch for it, and none when no dump is wanted."""

    def __init__(self, config: Any, round_number: int, worker: int) -> None:
        wanted = config.get("runner.need_dump")
        self._fields = list(config.get("runner.dump_fields") or []) if wanted else []
        self._parameters = list(config.get("runner.dump_param") or []) if wanted else []
        self._file = Path(f"{config.get('runner.dump_fields_path')}/epoch_{round_number}/part-{worker:03}-00000")
        self.names = self._fields + self._parameters

    def write(self, batch: int, size: int, tensors: list[Any]) -> None:
        """A line for each sample with its fields, and one for each parameter."""
        if not self.names:
            return
        fetched = dict(zip(self.names, tensors, strict=True))
        lines = [""] * size
        for name in self._fields:
            for sample, values in enumerate(_by_sample(fetched[name], size)):
                lines[sample] += f"\t{name}:{values.size}{_numbers(values)}"
        lines += [f"({batch},{name}){_numbers(np.array(fetched[name]))}" for name in self._parameters]
        self._file.parent.mkdir(parents=True, exist_ok=True)
        with self._file.open("a" if batch else "w") as out:
            out.writelines(f"{line}\n" for line in lines if line)


def _by_sample(tensor: Any, size: int) -> list[Any]:
    """As in Paddle, a field that has no part for each sample is left out."""
    values = np.atleast_1d(np.array(tensor))
    parts = np.split(values, tensor.lod()[0][1:-1]) if tensor.lod() else list(values)
    return parts if len(parts) == size else []


def _numbers(values: Any) -> str:
    return "".join(f":{value!s}" for value in np.ravel(values))
