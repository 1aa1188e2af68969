"""A run folder: its manifest, its shards, and what is made of them."""
