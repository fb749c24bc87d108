"""Gives a pair of questions its one probability."""
