"""The start-up hook. A launcher puts this folder on PYTHONPATH, so each Python process of its program runs this first.

It imports nothing until the program imports a module of the table below, and it runs the sitecustomize that it hides.
The program's Python may not be the launcher's, and may lack this package, so files are loaded by their path.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# By module: the file of this package, and the function in it that gets the module just after its import.
_AFTER_IMPORT = {
    "torch": ("progress/_torch.py", "after_torch"),
    "torch.distributed.checkpoint.state_dict_saver": ("progress/_torch.py", "after_distributed_checkpoint"),
    "transformers.trainer_jit_checkpoint": ("progress/_torch.py", "after_jit_checkpoint"),
    "safetensors.torch": ("progress/_torch.py", "after_safetensors"),
    "paddle.distributed.ps.the_one_ps": ("run/_paddle_restart.py", "after_runtime"),
}
_FOLDER = os.path.dirname(os.path.abspath(__file__))
_PACKAGE = os.path.dirname(os.path.dirname(_FOLDER))


def _load(file: str) -> "Any":
    """Under the name that an import would give it, so that the program's own `progress` calls share its state."""
    import importlib.util

    name = "ballast_client." + file[: -len(".py")].replace("/", ".")
    if name not in sys.modules:
        spec: Any = importlib.util.spec_from_file_location(name, os.path.join(_PACKAGE, file))
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]


def _after_import(name: str, module: object) -> None:
    file, function = _AFTER_IMPORT[name]
    try:
        _load("progress/_reporter.py")
        getattr(_load(file), function)(module)
    except Exception as error:
        print(f"ballast: cannot follow {name} in this program: {error!r}", file=sys.stderr)


class _Finder:
    """Lets the other finders do the work, and adds a call to the end of the import."""

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        if name not in _AFTER_IMPORT:
            return None
        later = [finder for finder in sys.meta_path[sys.meta_path.index(self) + 1 :] if hasattr(finder, "find_spec")]
        spec: Any = next(filter(None, (finder.find_spec(name, path, target) for finder in later)), None)
        execute = getattr(spec and spec.loader, "exec_module", None)
        if execute:

            def execute_and_hook(module: "Any") -> None:
                execute(module)
                # One loader may serve a whole archive.
                if module.__name__ == name:
                    _after_import(name, module)

            spec.loader.exec_module = execute_and_hook
        return spec


def _run_hidden_sitecustomize() -> None:
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _FOLDER]
    this = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", this)


if __name__ == "sitecustomize":
    # Under nested launchers, a second copy may be on the path.
    if not any(type(finder).__module__ == __name__ and type(finder).__name__ == "_Finder" for finder in sys.meta_path):
        sys.meta_path.insert(0, _Finder())
    _run_hidden_sitecustomize()
