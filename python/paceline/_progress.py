"""The progress bar, which shows only once a run has taken some time."""

from __future__ import annotations

import sys
import time
from typing import Any

_SHOWN_AFTER_S = 0.5


def in_notebook() -> bool:
    """Return whether this is a notebook's kernel."""
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


class Progress:
    """A bar for a `with` block. By default it is drawn only on a terminal and in a notebook."""

    def __init__(self, is_wanted: bool | None, unit: str) -> None:
        self._is_wanted = is_wanted
        self._unit = unit
        self._started = time.monotonic()
        self._bar: Any = None

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def __call__(self, done: float, total: float | None) -> None:
        if self._is_wanted is None:
            self._is_wanted = in_notebook() or (sys.stderr is not None and sys.stderr.isatty())
        if not self._is_wanted or time.monotonic() - self._started < _SHOWN_AFTER_S:
            return
        if self._bar is None:
            self._bar = self._begin(done, total)
        self._bar.update(done - self._bar.n)

    def _begin(self, done: float, total: float | None) -> Any:
        from tqdm import tqdm

        layout = "{n:.4g} {unit}, {elapsed} so far"
        if total is not None:
            layout = "{bar:30} {n:.4g} of {total:.4g} {unit}, {remaining} left"
        return tqdm(initial=done, total=total, unit=self._unit, bar_format=layout, leave=False)
