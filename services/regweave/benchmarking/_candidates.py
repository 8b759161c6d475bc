"""Candidates as users write them: `preprocessor+measure`, with parameters in brackets."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from regweave.benchmarking import _plugins
from regweave.benchmarking._measures import MEASURES
from regweave.benchmarking._plugins import Plugin
from regweave.benchmarking._preprocessors import BOUNDS, PREPROCESSORS
from regweave.contract.benchmarking import STRENGTHS, BenchmarkOptions
from regweave.contract.data import check_names
from regweave.contract.errors import InputError
from regweave.contract.options import suggestion

_MOST_CANDIDATES = 100
_LONGEST_NAME = 300
_STEP = re.compile(r"([^()]+?)\s*(?:\((.*)\))?", re.S)
_BUILT_IN = {"measure": MEASURES, "preprocessor": PREPROCESSORS}


class Step(NamedTuple):
    """A preprocessor or a measure, with its parameters."""

    name: str
    plugin: Plugin
    parameters: dict[str, Any]
    built_in: bool = False


@dataclass(frozen=True)
class Candidate:
    """Preprocessors and a measure."""

    name: str
    chain: tuple[Step, ...]
    measure: Step
    strength: str | None
    """The rule, if the candidate or its measure states one."""
    clr: bool
    steps: str
    """The steps as they were written, which are also the name unless it has another."""

    @property
    def written(self) -> str:
        """As an option's value."""
        return self.name if self.name == self.steps else f"{self.name}={self.steps}"


def read_candidates(given: Any, may_import: bool) -> list[Candidate]:
    """Candidates from text, functions, sequences of those as chains, or a mapping from names."""
    if given is None:
        return []
    if not may_import:
        BenchmarkOptions.check_portable({"measure": given})
    named: list[tuple[str, Any]]
    if isinstance(given, Mapping):
        named = [(str(name), each) for name, each in given.items()]
    else:
        several = given if isinstance(given, list | tuple) else [given]
        listed = [_split(each, ",") if isinstance(each, str) else [each] for each in several]
        named = [_labelled(each) for entries in listed for each in entries]
    if len(named) > _MOST_CANDIDATES:
        raise InputError(f"Give at most {_MOST_CANDIDATES} candidates.", "JOB_TOO_LARGE")
    found: dict[str, Candidate] = {}
    for name, each in named:
        candidate = _candidate(each)
        name = stem = name or candidate.name
        copies = 1
        # Two functions may have one name. The same text twice is one candidate.
        while name in found and found[name] != replace(candidate, name=name):
            name = f"{stem}#{(copies := copies + 1)}"
        found[name] = replace(candidate, name=name)
    check_names(found, "candidate")
    return list(found.values())


def _labelled(given: Any) -> tuple[str, Any]:
    """`NAME=CANDIDATE` gives a candidate another name."""
    parts = isinstance(given, str) and re.fullmatch(r"([^()=]+)=(.+)", given)
    return (parts[1].strip(), parts[2]) if parts else ("", given)


def _refusal(text: object, problem: str) -> InputError:
    return InputError(f"The candidate {text!r} {problem}", "BAD_CANDIDATE", candidate=text)


def _split(text: str, separator: str) -> list[str]:
    """The parts between the separators that are outside brackets."""
    parts, depth = [""], 0
    for character in text:
        depth += (character == "(") - (character == ")")
        if character == separator and not depth:
            parts.append("")
        else:
            parts[-1] += character
        if len(parts[-1]) > _LONGEST_NAME:
            raise _refusal(parts[-1][:40] + "...", f"has more than {_LONGEST_NAME} characters.")
        if len(parts) > _MOST_CANDIDATES:
            raise _refusal(text[:40] + "...", f"has more than {_MOST_CANDIDATES} parts.")
    if depth or not all(map(str.strip, parts)):
        raise _refusal(text, "has an empty part or an open bracket. Write it as kmeans3+g.")
    return [part.strip() for part in parts]


def _candidate(given: Any) -> Candidate:
    pieces = [
        piece
        for each in (given if isinstance(given, list | tuple) else [given])
        for piece in (_split(each, "+") if isinstance(each, str) else [each])
    ]
    if not pieces:
        raise _refusal(given, "is empty.")
    name = "+".join(map(_name, pieces))
    *chain, last = pieces
    clr = isinstance(last, str) and re.fullmatch(r"clr\s*(?:\((.+)\))?", last, re.I)
    if clr:
        last = (clr[1] or "mi").strip()
    steps = tuple(_step(piece, "preprocessor")[0] for piece in chain)
    measure, strength = _step(last, "measure")
    return Candidate(name, steps, measure, strength or measure.plugin.strength, bool(clr), name)


def _name(piece: Any) -> str:
    while not isinstance(piece, str):
        inner = getattr(piece, "function", None) or getattr(piece, "func", None)
        piece = getattr(piece, "__name__", None) or inner or type(piece).__name__
    return piece.strip("<>")


def _step(piece: Any, role: str) -> tuple[Step, str | None]:
    """A step, and the strength rule among its parameters."""
    if not isinstance(piece, str):
        plugin = _plugins.as_plugin(piece, role, _name(piece))
        return Step(_name(piece), plugin, _plugins.bind(plugin, _name(piece), (), {})), None
    parts = _STEP.fullmatch("log2" if piece.replace(" ", "") == "log2(x+1)" else piece)
    if not parts:
        raise _refusal(piece, "must be a name, perhaps with parameters: remove_pcs(5).")
    name, listed = parts.groups("")
    arguments = list(_arguments(listed))
    named = {key: value for key, value in arguments if key}
    strength = named.pop("strength", None) if role == "measure" else None
    if strength not in (None, *STRENGTHS):
        raise _refusal(piece, f"needs a strength of {' or '.join(STRENGTHS)}.")
    if built_in := name.lower() in _BUILT_IN[role]:
        name = name.lower()
    plugin = _BUILT_IN[role][name] if built_in else _find(name, role)
    parameters = _plugins.bind(plugin, name, [value for key, value in arguments if not key], named)
    for key, value in parameters.items() if built_in else ():
        if not BOUNDS[key][0] <= value <= BOUNDS[key][1]:
            raise _refusal(piece, "needs {} from {} to {:,}.".format(key, *BOUNDS[key]))
    return Step(name, plugin, parameters, built_in), strength


def _arguments(text: str) -> Iterator[tuple[str, Any]]:
    for argument in _split(text, ",") if text.strip() else ():
        key, _, value = argument.rpartition("=")
        yield key.strip(), _plain_value(value.strip())


def _plain_value(text: str) -> Any:
    readers: tuple[Callable[[str], Any], ...] = (int, float)
    for read in readers:
        with suppress(ValueError):
            return read(text)
    return {"true": True, "false": False}.get(text.lower(), text.strip("'\""))


def _find(name: str, role: str) -> Plugin:
    if ":" in name:
        return _plugins.load_local(name, role)
    if name in _plugins.installed(role):
        return _plugins.load_installed(name, role)
    known = [*_BUILT_IN[role], *["clr"] * (role == "measure"), *sorted(_plugins.installed(role))]
    hint = suggestion(name, known)
    if any(name.lower() in names for names in _BUILT_IN.values()):
        hint = " A candidate is any preprocessors and then one measure: kmeans3+g, or clr(g)."
    raise InputError(
        f"There is no {role} {name!r}.{hint} The {role}s are: {', '.join(known)}.",
        f"UNKNOWN_{role.upper()}",
        name=name,
        known=", ".join(known),
    )
