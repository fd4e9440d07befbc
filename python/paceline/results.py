"""The results of runs and sweeps."""

from __future__ import annotations

import json
import warnings
from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from paceline import _native
from paceline._frames import frame
from paceline._scenario import FilePath

if TYPE_CHECKING:
    from pandas import DataFrame

    from paceline.models import Node


class TroubleWarning(UserWarning):
    """Flows have stalled, an expectation does not hold, runs have failed, or a model is unused."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C has stopped a run or a sweep. `results` has what there was by then."""

    def __init__(self, results: Results | SweepResults) -> None:
        super().__init__("the results up to then are in this exception's `results`")
        self.results = results

    def __reduce__(self) -> tuple[Any, ...]:
        return Interrupted, (self.results,)


class _Report(ABC):
    """What runs and sweeps have in common."""

    _results: _native.RunResults | _native.SweepResults

    @cached_property
    def troubles(self) -> list[str]:
        """What is wrong with the results, for which the command's exit status would be 1."""
        return self._results.troubles()

    def check(self) -> None:
        """Raise a `RunError` if there are any troubles."""
        if self.troubles:
            raise _native.RunError("\n".join(self.troubles))

    def report(self) -> str:
        """Return the text of report.html, which needs no network."""
        return self._results.report()

    @abstractmethod
    def save(self, folder: FilePath) -> Path:
        """Write the result files, and return where they are."""

    def __reduce__(self) -> tuple[Any, ...]:
        import tempfile

        with tempfile.TemporaryDirectory() as folder:
            paths = self.save(folder).iterdir()
            # The report is large, and can be made again.
            files = {path.name: path.read_bytes() for path in paths if path.suffix != ".html"}
        return _unpickle, (files,), self._state()

    def _state(self) -> dict[str, Any]:
        """What the files do not have."""
        return {}

    def _repr_html_(self) -> str:
        import html

        # The frame keeps the page's styles and scripts apart from the notebook's.
        return (
            '<iframe title="Report" sandbox="allow-scripts allow-downloads" '
            f'style="width: 100%; height: 700px; border: 0" srcdoc="{html.escape(self.report())}">'
            "</iframe>"
        )


class Results(_Report):
    """All that a run has shown. In a notebook it appears as its report."""

    _results: _native.RunResults

    def __init__(self, native: _native.RunResults) -> None:
        self._results = native

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        summary: dict[str, Any] = json.loads(self._results.summary_json())
        return summary

    @cached_property
    def flows(self) -> DataFrame:
        """A row for each flow, as in flows.csv."""
        return self.table("flows")

    @cached_property
    def links(self) -> DataFrame:
        """A row for each direction of each link, as in links.csv."""
        return self.table("links")

    @cached_property
    def series(self) -> DataFrame:
        """What the scenario's `record` and the models have recorded, as in series.csv."""
        return self.table("series")

    def table(self, name: str) -> DataFrame:
        """Return any table, by its file's name without `.csv`, such as "cdf" or "port_history"."""
        return frame(self.arrow(name))

    def arrow(self, name: str) -> _native.Table:
        """Return a table for `pyarrow.table`, `polars.DataFrame` or any other reader of Arrow."""
        return self._results.table(name)

    @cached_property
    def notes(self) -> list[str]:
        """What was assumed where the scenario is silent, and what may not be as it was meant."""
        return self._results.remarks()

    @cached_property
    def nodes(self) -> dict[str, Node]:
        """The final state of each node whose model is written in Python, by its name."""
        return dict(self._results.models())

    def save(self, folder: FilePath, *, replace: bool = False) -> Path:
        """Write the result files, as `sim run --out` does, and return where they are."""
        return self._results.save(folder, replace)

    def _state(self) -> dict[str, Any]:
        return {"nodes": self.nodes}

    def __repr__(self) -> str:
        return "\n".join([*self.notes, self._results.text().rstrip()])


class SweepResults(_Report):
    """The figures of a sweep. In a notebook it appears as its report."""

    _results: _native.SweepResults

    def __init__(self, native: _native.SweepResults) -> None:
        self._results = native

    @cached_property
    def runs(self) -> DataFrame:
        """A row for each run, with its values, its status and every figure, as in runs.csv."""
        return frame(self._results.runs())

    @cached_property
    def means(self) -> DataFrame:
        """Each figure across the seeds of each setting, with a 95% interval, as in means.csv."""
        return frame(self._results.means())

    def save(self, folder: FilePath) -> Path:
        """Write the tables and the report into a folder that has none, and return it."""
        return self._results.save(folder)

    def __repr__(self) -> str:
        return "\n".join(self._results.extremes()) or "No main figure of the sweep varies."


def load(folder: FilePath) -> Results | SweepResults:
    """Open the folder of a run or of a sweep, from this release or an earlier one."""
    stored = _native.load(folder)
    return Results(stored) if isinstance(stored, _native.RunResults) else SweepResults(stored)


def _unpickle(files: dict[str, bytes]) -> Results | SweepResults:
    import shutil
    import tempfile
    import weakref

    folder = Path(tempfile.mkdtemp())
    for name, content in files.items():
        (folder / name).write_bytes(content)
    results = load(folder)
    weakref.finalize(results, shutil.rmtree, folder, ignore_errors=True)
    return results


_Ended = TypeVar("_Ended", Results, SweepResults)
_MOST_WARNED_OF = 10


def conclude(results: _Ended, interruption: BaseException | None) -> _Ended:
    """Raise what has cut some results short, or else warn of their troubles and return them."""
    if isinstance(interruption, KeyboardInterrupt):
        raise Interrupted(results)
    if interruption is not None:
        raise interruption
    if results.troubles:
        warnings.warn("\n".join(results.troubles[:_MOST_WARNED_OF]), TroubleWarning, stacklevel=3)
    return results
