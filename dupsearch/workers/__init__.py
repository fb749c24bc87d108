"""Runs the matcher and the search on a Dask cluster. The jobs above them do not know."""
