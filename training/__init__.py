"""Recipes for the bundled models, and the published models they are compared with. See README.md."""
