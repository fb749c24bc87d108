"""Fits, trains, imports and evaluates model folders. Only `tuning/` and `conversion/` need torch."""
