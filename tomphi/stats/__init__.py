"""Statistics. Plain functions on arrays and tables."""
