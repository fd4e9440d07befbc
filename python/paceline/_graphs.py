"""A networkx graph in the form that the topology `node_link` reads."""

from __future__ import annotations

import json
import math
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from paceline._native import InputError

if TYPE_CHECKING:
    import networkx

_NEED_UNITS = ("rate", "latency")
_NOT_ON_EDGES = ("queue", "jitter", "overhead", "up")
# A file's nodes go by these, and a graph's by their keys.
_LABELS = ("label", "name")
_OF_MODELS = ("model", "params")


def is_graph(value: object) -> bool:
    """Return whether a value is a graph. Whoever has one has imported networkx."""
    module = sys.modules.get("networkx")
    return module is not None and isinstance(value, module.Graph)


def models(graph: networkx.Graph) -> dict[str, Any]:
    """Return the `models` of the nodes that have one."""
    return {
        str(node): {key: data[key] for key in _OF_MODELS if key in data}
        for node, data in graph.nodes(data=True)
        if "model" in data
    }


def _attributes(attributes: Mapping[Any, Any]) -> dict[str, Any]:
    return {
        str(key): value
        for key, value in attributes.items()
        if str(key).lower() not in _LABELS
        and (not isinstance(value, float) or math.isfinite(value))
    }


def _edge(source: Any, target: Any, data: Mapping[Any, Any]) -> dict[str, Any]:
    attributes = _attributes(data)
    for key, value in attributes.items():
        place = f"the edge {(source, target)!r} has `{key}`"
        if key in _NOT_ON_EDGES:
            raise InputError(f"{place}, which belongs under `defaults.link` or `links`")
        if key in _NEED_UNITS and value is not None and not isinstance(value, str):
            raise InputError(f"{place} without a unit; write it as '10ms' or '1Gbps' is")
    return {**attributes, "source": str(source), "target": str(target)}


def _scale_weights(edges: list[dict[str, Any]]) -> None:
    """Make weights whole numbers in the same proportions, as routing needs."""
    weights = [edge.get("weight", 1) for edge in edges]
    if any(isinstance(weight, str) for weight in weights) or all(w % 1 == 0 for w in weights):
        return
    scale = 10 ** (8 - math.floor(math.log10(max(map(abs, weights)))))
    for edge, weight in zip(edges, weights, strict=True):
        edge["weight"] = round(weight * scale)


def node_link(graph: networkx.Graph) -> str:
    """Return a graph as node-link JSON."""
    edges = [_edge(*edge) for edge in graph.edges(data=True)]
    _scale_weights(edges)
    demands: dict[str, dict[str, Any]] = {}
    for key, value in graph.graph.get("demands", {}).items():
        source, row = (key, value) if isinstance(value, Mapping) else (key[0], {key[1]: value})
        demands.setdefault(str(source), {}).update({str(to): row[to] for to in row})
    content = {
        "directed": graph.is_directed(),
        "graph": {"demands": demands},
        "nodes": [{**_attributes(data), "id": str(node)} for node, data in graph.nodes(data=True)],
        "edges": edges,
    }
    return json.dumps(
        content,
        indent=1,
        default=lambda value: value.tolist() if hasattr(value, "tolist") else str(value),
    )
