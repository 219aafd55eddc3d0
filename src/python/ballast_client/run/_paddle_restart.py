"""Keeps Paddle's worker 0 from overwriting the servers' model when it starts again.

`fleet.init_worker()` makes worker 0 push its freshly initialised weights. Here it pulls as the others do, unless the
servers never got any. The start-up hook loads this file by its path, so it imports nothing from this package.
"""

import functools
import os
from typing import Any


def after_runtime(module: Any) -> None:
    """`module` is paddle.distributed.ps.the_one_ps."""
    if not os.environ.get("BALLAST_SERVERS_KEPT"):
        return
    # The launcher sets it for a program that this hook does not reach. It skips the push, and too much else.
    os.environ.pop("TEST_MODE", None)
    init_worker = module.TheOnePSRuntime._init_worker

    @functools.wraps(init_worker)
    def init_worker_again(runtime: Any, scopes: Any = None) -> None:
        if os.environ.get("BALLAST_RESTARTED_ALONE") and runtime.context["ps_mode"] != module.DistributedMode.ASYNC:
            raise RuntimeError(
                "this worker has restarted alone, but in this mode it would wait for ever for the others to start; "
                "leave out --restart-scope self, or if they have finished, start the job again"
            )
        if runtime.role_id == 0:
            _pull_in_place_of_pushing(module, runtime, scopes or [module.paddle.static.global_scope()])
        init_worker(runtime, scopes)

    module.TheOnePSRuntime._init_worker = init_worker_again


def _pull_in_place_of_pushing(module: Any, runtime: Any, scopes: Any) -> None:
    push, communicator = runtime._init_all_params, module.Communicator

    def push_if_blank(*arguments: Any) -> None:
        if _servers_are_blank(module, runtime, scopes):
            push(*arguments)

    def communicator_that_pulls(mode: Any, settings: dict[str, Any], flags: Any) -> Any:
        """In GEO mode this pushes, dense and sparse weights alike, if it is told that it is trainer 0."""
        trainer = 0 if _servers_are_blank(module, runtime, scopes) else 1
        return communicator(mode, {**settings, "trainer_id": trainer}, flags)

    runtime._init_all_params, module.Communicator = push_if_blank, communicator_that_pulls


def _servers_are_blank(module: Any, runtime: Any, scopes: Any) -> bool:
    """True if worker 0 died before its first push. Servers start from zeros, and a network cannot learn from those."""
    import numpy

    tables = module.get_the_one_recv_context(runtime.context, split_dense_table=runtime.is_heter_ps_mode)
    found = ((name, scope.find_var(name)) for scope in scopes for names in tables.values() for name in names)
    own = {name: numpy.array(variable.get_tensor()) for name, variable in found if variable is not None}
    pulled = module.paddle.static.Scope()
    for name, weight in own.items():
        pulled.var(name).get_tensor().set(weight, module.paddle.CPUPlace())
    runtime._pull_all_dense([pulled] * len(scopes), runtime._send_ctx, tables)
    return any(_is_blank(numpy.array(pulled.var(name).get_tensor())) and not _is_blank(own[name]) for name in own)


def _is_blank(weight: Any) -> bool:
    """The other workers may have trained on the zeros, but then all units of a layer have learnt the same."""
    several_units = weight.ndim == 2 and weight.shape[1] > 1
    return bool((weight == (weight[:, :1] if several_units else 0)).all())
