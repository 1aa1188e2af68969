"""Settings files: typed keys, read from TOML."""
