"""Tables as data frames. pandas is imported late, as the command and many runs need none."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    import pandas

    from paceline import _native


def frame(table: _native.Table) -> pandas.DataFrame:
    """Return a table as a data frame, whose whole numbers stay whole beside absent ones."""
    import pandas
    import pyarrow

    types = {pyarrow.int64(): pandas.Int64Dtype(), pyarrow.bool_(): pandas.BooleanDtype()}
    converted = pyarrow.table(table).to_pandas(types_mapper=types.get)
    return cast("pandas.DataFrame", converted)
