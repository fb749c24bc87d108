"""A feature whose extra is missing says what to install."""

from importlib.util import find_spec

from dupsearch.errors import ModelError

_MODULES = {
    "train": ("torch", "sentence_transformers", "datasets", "accelerate", "onnx"),
    "serve": ("fastapi", "uvicorn"),
    "postgres": ("psycopg",),
    "distributed": ("distributed",),
}


def require_extra(extra: str) -> None:
    if not all(map(find_spec, _MODULES[extra])):
        raise ModelError(f"This needs the [{extra}] extra. In the dupsearch checkout, run: pip install '.[{extra}]'")
