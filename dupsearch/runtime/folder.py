"""A model folder: encoder, reranker, tokenizer and the settings in `model.json`."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from dupsearch.errors import ModelError

BUNDLED = Path(__file__).parent.parent / "models" / "default"
NETWORKS = ("encoder", "reranker")
_FILES = ("model.json", "tokenizer.json", *(f"{name}.{kind}" for name in NETWORKS for kind in ("onnx", "safetensors")))


@dataclass(frozen=True)
class ModelFolder:
    """The fields after `path` are the keys of `model.json`; docs/matching.md describes them."""

    path: Path
    name: str
    dimensions: int
    heads: int
    window: int
    scripts: list[str]
    related_cosine: float
    rerank_cosine: float
    cluster_cosine: float
    digests: dict[str, str]
    stand_in: dict[str, float]
    blend: dict[str, float]

    @classmethod
    def open(cls, path: Path = BUNDLED) -> Self:
        for name in _FILES:
            if not (path / name).is_file():
                raise ModelError(f"{path} is not a dupsearch model folder: it has no {name}.")
        try:
            return cls(path.resolve(), **json.loads((path / "model.json").read_bytes()))
        except (ValueError, TypeError) as error:
            raise ModelError(f"{path / 'model.json'} is not valid: {error}") from error

    def save(self) -> None:
        settings = {key: value for key, value in vars(self).items() if key != "path"}
        (self.path / "model.json").write_text(json.dumps(settings, indent=2) + "\n", encoding="utf-8")

    @property
    def vector_fingerprint(self) -> str:
        """Equal for two models whose vectors can share an archive."""
        return _fingerprint(self.digests["encoder"], self.window, self.scripts)

    @property
    def score_fingerprint(self) -> str:
        """Equal for two models that give every pair the same probability."""
        return _fingerprint(
            self.vector_fingerprint, self.digests["reranker"], self.rerank_cosine, self.stand_in, self.blend
        )


def _fingerprint(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]
