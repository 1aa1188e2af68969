"""Language models. Importing this package needs no torch; loading a model does."""
