"""Compile a service's kernels for every processor target: kernels.py SERVICE.

The service's example runs once, on the target that fits the building machine, to show which
signatures are called. The other targets are compiled and never run, so any machine builds them all.
"""

import contextlib
import os
import pickle
import shlex
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from launch import KERNELS, TARGETS, fitting_target, numba_settings

Signatures = dict[tuple[str, str], list[Any]]
"""The argument types of each kernel, by its module and name."""


def run_example(service: str) -> Signatures:
    """Run the commands of a service's example, and return what they compiled."""
    from numba.core.caching import FunctionCache
    from numba.core.dispatcher import Dispatcher

    from regweave.cli.main import regweave
    from regweave.runtime.methods import example_of

    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        regweave.main(["example", service, "-o", "."], standalone_mode=False)
        for command in example_of(service)(0)[1]:
            words = [
                match
                for word in shlex.split(command)[1:]
                for match in sorted(map(str, Path().glob(word))) or [word]
            ]
            regweave.main([*words, "--no-report"], standalone_mode=False)
    found = {
        (module, name): value.signatures
        for module in list(sys.modules)
        if module.startswith("regweave.")
        for name, value in vars(sys.modules[module]).items()
        if isinstance(value, Dispatcher) and isinstance(vars(value)["_cache"], FunctionCache)
    }
    if missed := [".".join(kernel) for kernel, signatures in found.items() if not signatures]:
        raise SystemExit(f"The example of {service} never calls {', '.join(missed)}.")
    return found


def compile_for(target: str, kernels: bytes) -> None:
    """Compile pickled `Signatures`. Numba reads its settings when unpickling imports it."""
    os.environ.update(numba_settings(target, KERNELS / target))
    for (module, name), signatures in pickle.loads(kernels).items():
        for signature in signatures:
            getattr(import_module(module), name).compile(signature)


def main(service: str) -> None:
    """Fill the cache of each target."""
    own = fitting_target()
    os.environ.update(numba_settings(own, KERNELS / own))
    kernels = pickle.dumps(run_example(service))
    with ProcessPoolExecutor(len(TARGETS), get_context("spawn"), max_tasks_per_child=1) as pool:
        for done in [pool.submit(compile_for, other, kernels) for other in TARGETS if other != own]:
            done.result()
    for path in KERNELS.rglob("*"):  # A cluster may run the image as any user.
        path.chmod(0o755 if path.is_dir() else 0o644)


if __name__ == "__main__":
    main(sys.argv[1])
