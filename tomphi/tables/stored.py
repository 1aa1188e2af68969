"""A table as JSON holds it, a list a column."""

from typing import Any

import pandas as pd


def to_columns(frame: pd.DataFrame | None) -> dict[str, list[Any]] | None:
    """A table as JSON, with null for a missing value."""
    if frame is None:
        return None
    return dict(frame.astype(object).where(frame.notna(), None).to_dict("list"))


def from_columns(columns: dict[str, list[Any]] | None) -> pd.DataFrame | None:
    if columns is None:
        return None
    frame = pd.DataFrame(columns)
    return frame.astype({name: float for name in frame if frame[name].isna().all()})
