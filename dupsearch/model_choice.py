"""An index remembers its model, so that vectors of two models never mix."""

from pathlib import Path

from dupsearch.errors import ModelError
from dupsearch.runtime.folder import BUNDLED, ModelFolder
from dupsearch.store.database import Database
from dupsearch.store.settings import read_setting, write_setting


def model_for(database: Database, wanted: ModelFolder | None) -> ModelFolder:
    """The `wanted` model if it fits the archive, or else the remembered one."""
    with database.read() as sql:
        stored = read_setting(sql, "model")
    model = wanted or ModelFolder.open(Path(stored["path"]) if stored and stored["path"] else BUNDLED)
    if stored and stored["vectors"] != model.vector_fingerprint:
        raise ModelError(
            f"The index at {database.folder} was built with another encoder ({stored['name']}) "
            f"than the one in {model.path}. Name the first with --model, or build a new index with --index."
        )
    return model


def remember_model(database: Database, model: ModelFolder) -> None:
    """The bundled model is remembered without a path, which differs from one install to the next."""
    path = None if model.path == BUNDLED.resolve() else str(model.path)
    with database.write() as sql:
        stored = read_setting(sql, "model")
        if stored and stored["vectors"] != model.vector_fingerprint:
            raise ModelError(f"Another process has just filled the index at {database.folder} with another model.")
        write_setting(sql, "model", {"name": model.name, "path": path, "vectors": model.vector_fingerprint})
