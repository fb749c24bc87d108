"""A model folder: encoder, reranker, tokenizer and the settings in `model.json`."""

import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from dupsearch.errors import ModelError

BUNDLED = Path(__file__).parent.parent / "models" / "default"
NETWORKS = ("encoder", "reranker")


@dataclass(frozen=True)
class ModelFolder:
    """The fields after `path` are the keys of `model.json`; docs/matching.md describes them."""

    path: Path
    name: str
    dimensions: int
    window: int
    prompt: str
    scripts: list[str]
    related_cosine: float
    rerank_cosine: float
    cluster_cosine: float
    digests: dict[str, str]
    stand_in: dict[str, float]
    blend: dict[str, float]

    @classmethod
    def open(cls, path: Path = BUNDLED) -> Self:
        _require(path, "model.json")
        try:
            model = cls(path.resolve(), **json.loads((path / "model.json").read_bytes()))
        except (ValueError, TypeError) as error:
            raise ModelError(f"{path / 'model.json'} is not valid: {error}") from error
        _require(path, *(file.name for network in model.digests for file in model.files(network)))
        return model

    def files(self, network: str) -> list[Path]:
        return [self.tokenizer(network), *(self.path / f"{network}.{kind}" for kind in ("json", "onnx", "safetensors"))]

    def tokenizer(self, network: str) -> Path:
        """The reranker has a file of its own only where it differs from the encoder's."""
        own = self.path / f"{network}_tokenizer.json"
        return own if own.exists() else self.path / "tokenizer.json"

    @property
    def screen_file(self) -> Path:
        """Optional."""
        return self.path / "screen.npz"

    def config(self, network: str) -> dict[str, Any]:
        return json.loads((self.path / f"{network}.json").read_bytes())

    def save(self) -> None:
        settings = {key: value for key, value in vars(self).items() if key != "path"}
        (self.path / "model.json").write_text(json.dumps(settings, indent=2) + "\n", encoding="utf-8")

    @property
    def vector_fingerprint(self) -> str:
        """Equal for two models whose vectors can share an archive."""
        return _fingerprint(self.digests["encoder"], self.window, self.prompt, self.scripts)

    @property
    def score_fingerprint(self) -> str:
        """Equal for two models that give every pair the same probability."""
        return _fingerprint(
            self.vector_fingerprint, self.digests.get("reranker"), self.rerank_cosine, self.stand_in, self.blend
        )


def open_model(model: str | os.PathLike[str] | None) -> ModelFolder:
    """The word `default` names the bundled model, unless there is such a folder."""
    bundled = model is None or (os.fspath(model) == "default" and not Path(model).exists())
    return ModelFolder.open(BUNDLED if bundled else Path(model or ""))


def _require(path: Path, *names: str) -> None:
    for name in names:
        if not (path / name).is_file():
            raise ModelError(
                f"{path} is not a dupsearch model folder: it has no {name}. "
                "A sentence-transformers model needs: dupsearch model import"
            )


def _fingerprint(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]
