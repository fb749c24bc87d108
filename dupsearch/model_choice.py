"""An archive remembers its model, so that vectors of two models never mix."""

from pathlib import Path
from typing import Any

from sqlalchemy import Connection

from dupsearch.errors import ModelError
from dupsearch.executors import Executor
from dupsearch.matching.matcher import Matcher
from dupsearch.runtime.folder import BUNDLED, ModelFolder
from dupsearch.store.settings import read_setting, write_setting


class ModelChoice:
    """Gives the `wanted` model's matcher, or else the archive's, also after another process changes it."""

    def __init__(self, executor: Executor, wanted: ModelFolder | None = None) -> None:
        self._executor, self._wanted = executor, wanted and executor.matcher(wanted)
        self._loaded: tuple[Any, Matcher] | None = None

    def matcher(self, sql: Connection) -> Matcher:
        if self._wanted:
            return self._wanted
        stored, loaded = read_setting(sql, "model") or describe(ModelFolder.open()), self._loaded
        if loaded is None or loaded[0] != stored:
            path = Path(stored["path"] or BUNDLED)
            if not path.is_dir():
                raise ModelError(
                    f"The archive's model is no longer at {path}. Name its new place, or another model, with: "
                    "dupsearch model use DIR"
                )
            loaded = self._loaded = stored, self._executor.matcher(ModelFolder.open(path))
        return loaded[1]


def describe(model: ModelFolder) -> dict[str, Any]:
    """The bundled model is remembered without a path, which differs from one install to the next."""
    path = None if model.path == BUNDLED.resolve() else str(model.path)
    return {"name": model.name, "path": path, "vectors": model.vector_fingerprint, "scores": model.score_fingerprint}


def require_fit(sql: Connection, model: ModelFolder) -> None:
    stored = read_setting(sql, "model")
    if stored and stored["vectors"] != model.vector_fingerprint:
        raise ModelError(
            f"The archive's vectors come from another encoder ({stored['name']}) than the one in {model.path}. "
            f"To embed it again, run: dupsearch model use {describe(model)['path'] or 'default'}"
        )


def claim_archive(sql: Connection, model: ModelFolder) -> None:
    """Call in every transaction that stores vectors. The first one decides the archive's model."""
    if read_setting(sql, "model"):
        require_fit(sql, model)
    else:
        write_setting(sql, "model", describe(model))
