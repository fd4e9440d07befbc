"""Turns Python's values into a scenario and the changes to it."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias, cast

from paceline import _graphs, _native
from paceline.models import CongestionControl, Node

if TYPE_CHECKING:
    import networkx

FilePath: TypeAlias = str | os.PathLike[str]
Scenario: TypeAlias = "FilePath | Mapping[str, Any] | networkx.Graph"
Settings: TypeAlias = Mapping[str, Any]
Models: TypeAlias = Mapping[str, type[Node] | type[CongestionControl]]


# Text that means the same to `--set` without quotes.
_PLAIN = re.compile(r"[\w.][\w. +%/-]*(?<! )")


class _Writer:
    """Writes values as JSON, which is YAML too. Each graph becomes a file beside them."""

    def __init__(self) -> None:
        self.files: dict[str, str] = {}

    def _convert(self, value: Any) -> Any:
        if _graphs.is_graph(value):
            name = f"graph {len(self.files) + 1}"
            self.files[name] = _graphs.node_link(value)
            return {"type": "node_link", "file": name, "models": _graphs.models(value)}
        if isinstance(value, os.PathLike):
            return os.path.abspath(value)
        if isinstance(value, Mapping):
            return dict(value)
        if isinstance(value, range):
            return list(value)
        if isinstance(value, type):
            raise _native.InputError(
                f"give {value.__name__} a name in `models`, and put that name in the scenario"
            )
        if hasattr(value, "tolist"):
            return value.tolist()
        raise _native.InputError(f"a scenario cannot hold a {type(value).__name__}: {value!r:.60}")

    def text(self, value: Any, indent: int | None = None) -> str:
        return json.dumps(value, ensure_ascii=False, indent=indent, default=self._convert)

    def assignment(self, path: str, value: Any) -> str:
        is_yaml = isinstance(value, str) and (
            value.startswith(("{", "[")) or _PLAIN.fullmatch(value)
        )
        return f"{path}={value if is_yaml else self.text(value)}"


def file_of(scenario: Scenario) -> str | None:
    """Return the scenario's path, if it is a file."""
    is_path = isinstance(scenario, str) and "\n" not in scenario
    return (
        os.fspath(cast("FilePath", scenario))
        if is_path or isinstance(scenario, os.PathLike)
        else None
    )


def entries(argument: Mapping[str, Any] | None, name: str) -> Iterable[tuple[str, Any]]:
    """Return the entries of an argument that must be a dict."""
    if argument is not None and not isinstance(argument, Mapping):
        raise _native.InputError(f"`{name}` must be a dict, and not a {type(argument).__name__}")
    return (argument or {}).items()


def read(
    scenario: Scenario, settings: Settings | None, seed: int | None, models: Models | None
) -> _native.Scenario:
    """Read a scenario, and apply the settings and then the seed."""
    writer = _Writer()
    file = file_of(scenario)
    if file is not None:
        text = ""
    elif isinstance(scenario, str):
        text = scenario
    else:
        text = writer.text(
            {"topology": scenario} if _graphs.is_graph(scenario) else scenario, indent=1
        )
    sets = [writer.assignment(path, value) for path, value in entries(settings, "set")]
    if seed is not None:
        sets.append(writer.assignment("seed", seed))
    nodes: list[tuple[str, type]] = []
    controls: list[tuple[str, type]] = []
    for name, model in entries(models, "models"):
        if not isinstance(model, type) or not issubclass(model, Node | CongestionControl):
            raise _native.InputError(
                f"the model `{name}` must be a subclass of Node or of CongestionControl"
            )
        (nodes if issubclass(model, Node) else controls).append((name, model))
    return _native.Scenario(file, text, sets, writer.files, nodes, controls)
