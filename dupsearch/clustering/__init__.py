"""Turns scored pairs and people's marks into clusters. docs/clusters.md gives the rules."""
