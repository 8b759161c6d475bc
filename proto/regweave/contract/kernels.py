"""How numerical kernels are compiled: once for each processor, and without the interpreter lock."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. The machine code is cached on disk."""
    return cast(Function, njit(nogil=True, cache=True, error_model="numpy")(function))


def subroutine(function: Function) -> Function:
    """Compile a function that only kernels call. It cannot allocate, and counts no references."""
    compiler = njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False)
    return cast(Function, compiler(function))


class _Announcer(event.Listener):
    """Explains the pause of a first run."""

    announced = False

    def on_start(self, _: event.Event) -> None:
        if not self.announced:
            self.announced = True
            logging.getLogger("regweave").warning(
                "First run: compiling for this processor. Later runs skip this step."
            )

    def on_end(self, _: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())
