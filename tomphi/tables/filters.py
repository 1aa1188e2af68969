"""A study's `[keep_rows]` and `[drop_rows]`: for each of the user's headings, a list of values."""

from collections.abc import Mapping, Sequence

import numpy as np

from tomphi.errors import InputError
from tomphi.tables.table import Table
from tomphi.tables.text import excerpt, label_key, name_key, suggestion, without_point_zero

Values = Mapping[str, Sequence[str]]


def _key(value: str) -> str:
    return label_key(without_point_zero(value))


class RowFilter:
    """Filters each of a study's tables, and remembers which of its values occur in any."""

    def __init__(self, keep: Values, drop: Values) -> None:
        self._rules = [("keep_rows", *rule) for rule in keep.items()]
        self._rules += [("drop_rows", *rule) for rule in drop.items()]
        self._seen: set[tuple[str, str]] = set()
        self.left_out = 0

    def names(self, heading: str) -> bool:
        return any(name_key(named) == name_key(heading) for _, named, _ in self._rules)

    def apply(self, table: Table) -> Table:
        columns = {name_key(heading): name for name, heading in table.headings.items()}
        kept = np.ones(len(table), bool)
        for key, heading, values in self._rules:
            if name_key(heading) not in columns:
                hint = suggestion(heading, table.headings.values())
                raise InputError(f"{table.sheet.title}: no column {heading!r}{hint}, for [{key}]")
            cells = table.frame[columns[name_key(heading)]].map(_key)
            listed = cells.isin(list(map(_key, values))).to_numpy()
            self._seen |= {(heading, cell) for cell in cells[listed]}
            kept &= listed if key == "keep_rows" else ~listed
        self.left_out += int((~kept).sum())
        return table.select(kept)

    def finish(self) -> list[str]:
        """A note of what was left out. A value that no row has is mistyped, and is refused."""
        for key, heading, values in self._rules:
            for value in values:
                if (heading, _key(value)) not in self._seen:
                    raise InputError(f"[{key}]: no row has {excerpt(value)!r} under {heading!r}")
        note = f"[keep_rows] and [drop_rows] leave out {self.left_out:,} of the rows"
        return [note] if self._rules else []
