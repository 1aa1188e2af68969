"""Tables as people save them (CSV, TSV, xlsx, JSON Lines), and CSV that is safe to open."""
