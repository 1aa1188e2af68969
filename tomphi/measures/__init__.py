"""What is measured of a binary network. `catalog.py` has the list."""
