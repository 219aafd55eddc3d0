"""The entry point of `torchrun --rdzv-backend=ballast`."""

from collections.abc import Callable
from typing import Any


def handler_factory() -> Callable[[Any], Any]:
    """Torch calls this while its rendezvous package is half imported, so the handler's import must wait."""

    def create(parameters: Any) -> Any:
        from ballast_client.torchrun._rendezvous import BallastRendezvous

        return BallastRendezvous(parameters)

    return create
