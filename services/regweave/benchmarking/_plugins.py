"""The user's own measures and preprocessors: declaring, finding and calling them."""

import inspect
import os
import pkgutil
import runpy
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib.metadata import EntryPoint, entry_points
from typing import Any

import numpy as np

from regweave.contract.benchmarking import PLUGIN_GROUPS, STRENGTHS
from regweave.contract.data import Floats
from regweave.contract.errors import InputError, RegweaveError, some

FAILED = "CANDIDATE_FAILED"
"""The reason of an error that ends one candidate, and not the run."""

_FORMS = ("embedding", "block", "whole")
_PLAIN_TYPES = {kind.__name__: kind for kind in (bool, int, float, str)}


@dataclass(frozen=True)
class Plugin:
    """A function with its declaration. Calling it calls the function."""

    function: Callable[..., Any]
    form: str
    """One of a measure's forms, or "preprocessor"."""
    strength: str | None = None
    bins: bool = False
    """Whether a measure needs bins, or a preprocessor gives them."""
    version: str = ""

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        return self.function(*args, **keywords)


def measure(
    function: Callable[..., Any] | None = None,
    *,
    form: str | None = None,
    strength: str | None = None,
    bins: bool = False,
    version: str = "",
) -> Any:
    """Declare a measure. Use it as a decorator, or call it on a function.

    The function gets read-only arrays with a row for each gene, in order of name. Its further
    parameters may be set in a candidate's name, as in `mine(power=2)`.

    Args:
        function: The measure.
        form: "embedding": `f(X)` gives a row for each gene, and their dot products are the
            associations. "block": `f(rows, X)` gives rows by genes, and may be called from several
            threads at once. "whole": `f(X)` gives genes by genes, or its upper triangle as
            `scipy.spatial.distance.pdist` does. By default, block if the function needs two
            arguments and otherwise whole.
        strength: What ranks first: the largest size ("abs"), the largest value ("signed") or the
            smallest ("distance"). By default, the run's `strength`.
        bins: Whether it needs bins, numbered from 1. They are from `kmeans3` unless the candidate
            names others.
        version: Recorded in the result. Replicas share a job only if theirs agree.

    Example:
        >>> from scipy.spatial.distance import cdist
        >>> @measure(strength="distance")
        ... def manhattan(rows, everything):
        ...     return cdist(rows, everything, "cityblock")
    """
    for name, value, allowed in (("form", form, _FORMS), ("strength", strength, STRENGTHS)):
        if value not in (None, *allowed):
            raise InputError(
                f"{name} must be {' or '.join(allowed)}, but it is {value!r}.", "BAD_OPTION"
            )
    if function is None:
        return partial(measure, form=form, strength=strength, bins=bins, version=version)
    if form is None:
        first = _parameters(function)[:2]
        needed = [p for p in first if p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD]
        is_block = len(needed) == 2 and _declared_type(needed[1]) is None
        form = "block" if is_block else "whole"
    return Plugin(function, form, strength, bins, str(version))


def preprocessor(
    function: Callable[..., Any] | None = None, *, bins: bool = False, version: str = ""
) -> Any:
    """Declare a preprocessor, which takes a read-only array and returns a row for each gene.

    Args:
        function: The preprocessor.
        bins: Whether its values are bins: whole numbers, of at most 32 kinds.
        version: As for `measure`.
    """
    if function is None:
        return partial(preprocessor, bins=bins, version=version)
    return Plugin(function, "preprocessor", None, bins, str(version))


def as_plugin(value: Any, role: str, name: str) -> Plugin:
    """A declared or a plain function as a "measure" or a "preprocessor"."""
    if not callable(value):
        raise InputError(f"{name} is not a function.", "BAD_CANDIDATE")
    declare: Any = measure if role == "measure" else preprocessor
    plugin: Plugin = value if isinstance(value, Plugin) else declare(value)
    if (plugin.form == "preprocessor") != (role == "preprocessor"):
        raise InputError(
            f"{name} is not a {role}. A candidate is any preprocessors and then one measure.",
            "BAD_CANDIDATE",
        )
    return plugin


@cache
def installed(role: str) -> dict[str, EntryPoint]:
    """The plug-ins of the installed packages, by name."""
    return {entry.name: entry for entry in entry_points(group=PLUGIN_GROUPS[role])}


def load_installed(name: str, role: str) -> Plugin:
    """An installed plug-in. Its package's version stands in for one that it does not declare."""
    entry = installed(role)[name]
    plugin = as_plugin(_loaded(entry.load, name), role, name)
    return replace(plugin, version=plugin.version or (entry.dist.version if entry.dist else ""))


def load_local(path: str, role: str) -> Plugin:
    """The function that `module:function` or `file.py:function` names. Never for a request."""
    module, _, name = path.rpartition(":")

    def load() -> Any:
        if os.getcwd() not in sys.path:  # noqa: PTH109
            sys.path.append(os.getcwd())  # noqa: PTH109
        if not module.endswith(".py"):
            return pkgutil.resolve_name(path)
        if name not in (found := runpy.run_path(module)):
            raise LookupError(f"{module} has no {name}")
        return found[name]

    return as_plugin(_loaded(load, path), role, path)


def _loaded(load: Callable[[], Any], name: str) -> Any:
    try:
        return load()
    except (Exception, SystemExit) as error:
        raise InputError(f"Cannot load {name}: {_described(error)}.", "BAD_CANDIDATE") from None


def _described(error: BaseException) -> str:
    text = " ".join(str(error).split())[:300].rstrip(".")
    return type(error).__name__ + f": {text}" * bool(text)


def _parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):  # Compiled functions may have no signature.
        return []


def _declared_type(parameter: inspect.Parameter) -> type | None:
    annotation = parameter.annotation
    named = _PLAIN_TYPES.get(getattr(annotation, "__name__", None) or str(annotation))
    return named or _PLAIN_TYPES.get(type(parameter.default).__name__)


def bind(
    plugin: Plugin, name: str, values: Sequence[Any], named: Mapping[str, Any]
) -> dict[str, Any]:
    """The parameters of a call by name, once they are checked against the function's signature."""
    own = _parameters(plugin.function)[2 if plugin.form == "block" else 1 :]
    own = [p for p in own if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    signature = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in own])
    takes = f"It takes {some(signature.parameters, 10) or 'no parameters'}."
    try:
        if len(values) > len(own):
            raise TypeError("too many values")
        bound = signature.bind(**dict(zip(signature.parameters, values, strict=False)), **named)
    except TypeError as error:
        cause = str(error).rpartition("() ")[2]
        raise InputError(f"{name}: {cause}. {takes}", "BAD_CANDIDATE") from None
    for key, value in bound.arguments.items():
        parameter = signature.parameters[key]
        kind = _declared_type(parameter)
        # A default of 2 does not say that 2.5 is wrong.
        real = kind is float or (kind is int and parameter.annotation is parameter.empty)
        if kind and type(value) not in ((int, float) if real else (kind,)):
            raise InputError(
                f"{name}: {key} must be of type {kind.__name__}, but it is {value!r}.",
                "BAD_CANDIDATE",
            )
    return dict(bound.arguments)


def failure(cause: str) -> RegweaveError:
    """The error that ends one candidate."""
    return RegweaveError(cause, FAILED)


def call(plugin: Plugin, name: str, parameters: Mapping[str, Any], *arrays: Any) -> Floats:
    """Call the user's function on read-only arrays, and return its real numbers."""
    views = [array.view() for array in arrays]
    for view in views:
        view.flags.writeable = False
    try:
        returned = plugin.function(*views, **parameters)
        values = np.asarray(returned.toarray() if hasattr(returned, "toarray") else returned)
    except (Exception, SystemExit) as error:
        raise failure(f"{name} raised {_described(error)}") from None
    if values.dtype.kind not in "biuf":
        kind = values.dtype if values.ndim else type(returned).__name__
        raise failure(f"{name} returned {kind}, and not real numbers")
    return values.astype(np.float64, copy=False)


def wrong_shape(name: str, values: Any, needed: str) -> RegweaveError:
    """The failure of a function that returned the wrong shape."""
    return failure(f"{name} returned the shape {values.shape}, where {needed} is needed")


def check_finite(name: str, values: Floats) -> None:
    """End a candidate whose function gave a value that cannot be ranked."""
    if not np.isfinite(values).all():
        raise failure(f"{name} gave {'NaN' if np.isnan(values).any() else 'an infinite value'}")
