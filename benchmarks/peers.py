"""What users run today. Each job is a process of its own, and prints the seconds of its steps as JSON.

Nothing here imports dupsearch, which would add to a peer's start-up.
"""

import json
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
import numpy as np
from numpy.typing import NDArray

from benchmarks.csv_rows import read_rows

BASE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
COSINE_THRESHOLD = 0.78
"""The base model's best on Quora."""

_seconds: dict[str, float] = {}
_path = click.Path(path_type=Path)


def load(model: str, kind: str = "SentenceTransformer") -> Any:
    import sentence_transformers
    import torch

    return getattr(sentence_transformers, kind)(model, model_kwargs={"dtype": torch.float32})


def base_vectors(texts: list[str]) -> NDArray[np.float32]:
    return load(BASE_MODEL).encode(texts, normalize_embeddings=True, batch_size=128)


@contextmanager
def _step(name: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    _seconds[name] = time.perf_counter() - start


def _texts(path: Path) -> list[str]:
    return [f"{row['question']} {row.get('body', '')}".strip() for row in read_rows(path)]


@click.group(help=__doc__, result_callback=lambda result: click.echo(json.dumps(_seconds)))
def main() -> None:
    """Run one job."""


@main.command()
@click.argument("model")
@click.argument("questions", type=_path)
@click.option("--fp16", is_flag=True, help="The tuned GPU setting.")
def mine(model: str, questions: Path, fp16: bool) -> None:
    """The two steps of `paraphrase_mining`. Writes the vectors and the pairs beside QUESTIONS."""
    from sentence_transformers.util import paraphrase_mining_embeddings

    encoder, texts = load(model), _texts(questions)
    with _step("encode"):
        vectors = (encoder.half() if fp16 else encoder).encode(
            texts, convert_to_tensor=True, batch_size=1024 if fp16 else 32
        )
    with _step("mine"):
        pairs = paraphrase_mining_embeddings(vectors, top_k=20 if fp16 else 100)
    np.save(questions.with_suffix(".vectors.npy"), vectors.float().cpu().numpy())
    np.save(questions.with_suffix(".mine.npy"), np.array([pair[1:] for pair in pairs if pair[0] >= COSINE_THRESHOLD]))


@main.command()
@click.argument("model")
@click.argument("questions", type=_path)
def tune(model: str, questions: Path) -> None:
    """`encode` at several settings, each as seconds a question."""
    import torch

    encoder, texts = load(model), _texts(questions)[:1000]
    settings = [(torch.float32, 64), (torch.float32, 128)]
    if torch.cuda.is_available():
        settings = [(torch.float16, 1024)]
    elif torch.cpu.get_capabilities().get("avx512_bf16"):  # emulated bf16 is several times slower than fp32
        settings.append((torch.bfloat16, 128))
    for dtype, size in settings:
        with _step(name := f"{str(dtype).removeprefix('torch.')}, batch {size}"):
            encoder.to(dtype).encode(texts, batch_size=size)
        _seconds[name] /= len(texts)


@main.command()
@click.argument("model")
@click.argument("pairs", type=_path)
def predict(model: str, pairs: Path) -> None:
    reranker, rows = load(model, "CrossEncoder"), read_rows(pairs)
    with _step("predict"):
        scores = reranker.predict([(row["question1"], row["question2"]) for row in rows])
    np.save(pairs.with_suffix(".npy"), scores)


@main.command()
@click.argument("model")
@click.argument("questions", type=_path)
def semhash(model: str, questions: Path) -> None:
    from semhash import SemHash

    encoder, records = load(model), [{"row": str(row), "text": text} for row, text in enumerate(_texts(questions))]
    with _step("deduplicate"):
        result = SemHash.from_records(records, columns=["text"], model=encoder).self_deduplicate(COSINE_THRESHOLD)
    pairs = [
        (int(found.record["row"]), int(other["row"])) for found in result.filtered for other, _ in found.duplicates
    ]
    np.save(questions.with_suffix(".semhash.npy"), np.array(pairs))


@main.command()
@click.argument("model")
@click.argument("questions", type=_path)
@click.argument("text")
def query(model: str, questions: Path, text: str) -> None:
    """Load the model and the vectors that `mine` saved, and search."""
    from sentence_transformers.util import semantic_search

    semantic_search(load(model).encode([text]), np.load(questions.with_suffix(".vectors.npy")), top_k=5)


@main.command()
@click.argument("models", type=_path)
@click.argument("questions", type=_path)
def serve(models: Path, questions: Path) -> None:
    """A plain FastAPI wrapper: retrieve ten from the vectors beside QUESTIONS, rerank them, answer five."""
    import torch
    import uvicorn
    from fastapi import FastAPI
    from sentence_transformers.util import dot_score, semantic_search

    encoder, reranker = load(str(models / "encoder")), load(str(models / "reranker"), "CrossEncoder")
    texts, app = _texts(questions), FastAPI()
    vectors = torch.from_numpy(np.load(questions.with_suffix(".vectors.npy"))).to(encoder.device)

    @app.post("/api/query")
    def ask(asked: dict[str, str]) -> list[dict[str, Any]]:
        vector = encoder.encode([asked["text"]], convert_to_tensor=True, normalize_embeddings=True)
        [hits] = semantic_search(vector, vectors, top_k=10, score_function=dot_score)
        ranked = reranker.rank(asked["text"], [texts[hit["corpus_id"]] for hit in hits], top_k=5, return_documents=True)
        return [{"question": each["text"], "probability": float(each["score"])} for each in ranked]

    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    click.echo(f"Serving at http://127.0.0.1:{listener.getsockname()[1]}", err=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


if __name__ == "__main__":
    main()
