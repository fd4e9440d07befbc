"""Turns Python's values into a scenario and the changes to it."""

from __future__ import annotations

import json
import math
import os
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

from paceline import _native
from paceline.models import CongestionControl, Node

if TYPE_CHECKING:
    import networkx

FilePath: TypeAlias = str | os.PathLike[str]
Scenario: TypeAlias = "FilePath | Mapping[str, Any] | networkx.Graph"
Settings: TypeAlias = Mapping[str, Any]
Models: TypeAlias = Mapping[str, type[Node] | type[CongestionControl]]


def _is_graph(value: object) -> bool:
    # Whoever has a graph has imported networkx.
    module = sys.modules.get("networkx")
    return module is not None and isinstance(value, module.Graph)


def _attributes(attributes: Mapping[Any, Any]) -> dict[str, Any]:
    return {
        str(key): value
        for key, value in attributes.items()
        if not isinstance(value, float) or math.isfinite(value)
    }


def _node_link(graph: networkx.Graph) -> str:
    nodes = [{**_attributes(data), "id": str(node)} for node, data in graph.nodes(data=True)]
    edges = [
        {**_attributes(data), "source": str(source), "target": str(target)}
        for source, target, data in graph.edges(data=True)
    ]
    content = {
        "directed": graph.is_directed(),
        "graph": {"demands": graph.graph.get("demands", {})},
        "nodes": nodes,
        "edges": edges,
    }
    return json.dumps(
        content,
        indent=1,
        default=lambda value: value.tolist() if hasattr(value, "tolist") else str(value),
    )


class _Writer:
    """Writes values as JSON, which is YAML too. Each graph becomes a file beside them."""

    def __init__(self) -> None:
        self.files: dict[str, str] = {}

    def _convert(self, value: Any) -> Any:
        if _is_graph(value):
            name = f"graph {len(self.files) + 1}"
            self.files[name] = _node_link(value)
            return {"type": "node_link", "file": name}
        if isinstance(value, os.PathLike):
            return os.path.abspath(value)
        if isinstance(value, Mapping):
            return dict(value)
        if isinstance(value, range):
            return list(value)
        if hasattr(value, "tolist"):
            return value.tolist()
        raise _native.InputError(f"a scenario cannot hold a {type(value).__name__}: {value!r:.60}")

    def text(self, value: Any, indent: int | None = None) -> str:
        return json.dumps(value, ensure_ascii=False, indent=indent, default=self._convert)

    def assignment(self, path: str, value: Any) -> str:
        is_yaml = isinstance(value, str) and value.startswith(("{", "["))
        return f"{path}={value if is_yaml else self.text(value)}"


def file_of(scenario: Scenario) -> str | None:
    """Return the scenario's path, if it is a file."""
    return os.fspath(scenario) if isinstance(scenario, str | os.PathLike) else None


def read(
    scenario: Scenario, settings: Settings | None, seed: int | None, models: Models | None
) -> _native.Scenario:
    """Read a scenario, and apply the settings and then the seed."""
    writer = _Writer()
    file = file_of(scenario)
    text = ""
    if file is None:
        text = writer.text({"topology": scenario} if _is_graph(scenario) else scenario, indent=1)
    sets = [writer.assignment(path, value) for path, value in (settings or {}).items()]
    if seed is not None:
        sets.append(writer.assignment("seed", seed))
    nodes: list[tuple[str, type]] = []
    controls: list[tuple[str, type]] = []
    for name, model in (models or {}).items():
        if not isinstance(model, type) or not issubclass(model, Node | CongestionControl):
            raise _native.InputError(
                f"the model `{name}` must be a subclass of Node or of CongestionControl"
            )
        (nodes if issubclass(model, Node) else controls).append((name, model))
    return _native.Scenario(file, text, sets, writer.files, nodes, controls)
