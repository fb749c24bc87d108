"""Recipes for the bundled model. Run each from the repository root with `python -m training.NAME`."""
