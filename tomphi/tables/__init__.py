"""Tables as people save them (CSV, TSV, xlsx, JSON Lines), and CSV that is safe to open."""

from tomphi.tables.encoding import read_text
from tomphi.tables.table import Table, read_table
from tomphi.tables.text import name_key
from tomphi.tables.write import write_csv

__all__ = ["Table", "name_key", "read_table", "read_text", "write_csv"]
