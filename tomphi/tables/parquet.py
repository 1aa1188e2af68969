"""A Parquet file, as a DataFrame."""

import io
from pathlib import Path
from typing import TYPE_CHECKING

from tomphi.errors import InputError
from tomphi.tables.arrays import check_size
from tomphi.tables.files import optional_library, reading

if TYPE_CHECKING:
    import pandas as pd

BEGINNING = b"PAR1\x15"


def read_parquet(data: bytes, path: Path) -> "pd.DataFrame":
    """An index that pandas saved under a name becomes a column."""
    parquet = optional_library("pyarrow.parquet", "parquet", path)
    with reading(path, "Parquet file"):
        file = parquet.ParquetFile(io.BytesIO(data))
        check_size(file.metadata.num_rows * file.metadata.num_columns, path)
        frame = file.read().to_pandas()
    if frame.empty:
        raise InputError(f"{path}: has no rows")
    names = [name for name in frame.index.names if name is not None and name not in frame]
    return frame.reset_index(names).reset_index(drop=True)
