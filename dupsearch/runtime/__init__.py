"""Runs a model folder's two networks on a CPU or a GPU."""
