"""Loads sentence-transformers models by name or folder, with no remote code and no pickles."""

import logging
import os
from pathlib import Path
from typing import Any

os.environ["HF_HUB_DISABLE_TELEMETRY"] = os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"

import transformers
from huggingface_hub import snapshot_download
from sentence_transformers import CrossEncoder, SentenceTransformer

from dupsearch.errors import ModelError

_SAFE_FILES = ["*.json", "*.txt", "*.model", "model*.safetensors"]


def quieten() -> None:
    """dupsearch shows its own progress."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    logging.getLogger("sentence_transformers").setLevel(logging.ERROR)


def load_encoder(source: str, device: str = "cpu") -> Any:
    return _load(SentenceTransformer, source, device)


def load_reranker(source: str, device: str = "cpu", new_head: bool = False) -> Any:
    """With `new_head`, any checkpoint becomes a pair classifier to train."""
    return _load(CrossEncoder, source, device, **({"num_labels": 1} if new_head else {}))


def tokenizer_of(model: Any) -> bytes:
    return model.tokenizer.backend_tokenizer.to_str().encode()


def _load(kind: Any, source: str, device: str, **options: Any) -> Any:
    quieten()
    try:
        folder = Path(source if Path(source).is_dir() else snapshot_download(source, allow_patterns=_SAFE_FILES))
        pickled = [file for file in folder.glob("*/*.bin") if not file.with_name("model.safetensors").exists()]
        if pickled or not any(folder.rglob("*.safetensors")):
            raise ValueError("its weights are not in safetensors files, and dupsearch loads no pickles")
        safe = {"use_safetensors": True, "dtype": "float32", "ignore_mismatched_sizes": bool(options)}
        return kind(
            str(folder), device=device, trust_remote_code=False, local_files_only=True, model_kwargs=safe, **options
        )
    except Exception as error:  # the hub, transformers and sentence-transformers share no narrower base
        raise ModelError(f"Cannot load the model {source}: {' '.join(str(error).split())[:300]}") from error
