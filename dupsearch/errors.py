"""Failures that a user can act on. Each message is one line that names the cause."""


class DupsearchError(Exception):
    """The base of every expected failure. `exit_code` is what the command line returns for it."""

    exit_code = 1


class InputError(DupsearchError):
    """A file, column, id or option cannot be used as given."""

    exit_code = 2


class ArchiveError(DupsearchError):
    """The index is missing, damaged, or from a newer release."""

    exit_code = 3


class ModelError(DupsearchError):
    """The model or the device cannot be used."""

    exit_code = 4


class StorageError(DupsearchError):
    """The disk is full or cannot be written."""

    exit_code = 5


class BusyError(DupsearchError):
    """Another process holds the archive. Trying again later will work."""

    exit_code = 75
