"""`model import`: a sentence-transformers encoder, a cross-encoder or both become a model folder."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import regex
from tokenizers import Tokenizer

from dupsearch.errors import ModelError
from dupsearch.learning.blend import SPREADS, fit_blend, fit_stand_in
from dupsearch.learning.conversion.export import export_bert
from dupsearch.learning.conversion.sources import load_encoder, load_reranker, tokenizer_of
from dupsearch.learning.folders import copy_network, new_folder, save_model
from dupsearch.learning.labels import Labelled
from dupsearch.learning.sample import written_pairs
from dupsearch.matching.matcher import Matcher
from dupsearch.runtime.folder import ModelFolder

NAMES = {"multilingual": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"}
_SCRIPTS = (
    "Latin Arabic Armenian Bengali Cyrillic Devanagari Ethiopic Georgian Greek Gujarati Gurmukhi Han Hangul Hebrew "
    "Hiragana Kannada Katakana Khmer Lao Malayalam Myanmar Oriya Sinhala Tamil Telugu Thai"
)
_FEWEST_TOKENS = 700
"""English BERT has up to about 500 tokens in scripts that it cannot read."""
_LEAST_AGREEMENT = 0.95
_SPREADS = {name: spread if name in ("bias", "cosine", "reranker") else 1e-3 for name, spread in SPREADS.items()}
"""The sample's different pairs share more words than its duplicates, so it may not move the fuzzy weights."""


def import_networks(encoder: str | None, reranker: str | None, prompt: str | None, output: Path) -> None:
    """The bundled model supplies what is not named, but its English reranker never joins a multilingual encoder."""
    bundled, sample = ModelFolder.open(), written_pairs()
    with new_folder(output) as draft:
        model = replace(bundled, path=draft, digests=dict(bundled.digests))
        if encoder:
            model = _import_encoder(model, NAMES.get(encoder, encoder), prompt, sample)
        else:
            copy_network(bundled, "encoder", draft)
        if reranker:
            model = _import_reranker(model, reranker, sample)
        elif model.scripts == bundled.scripts:
            copy_network(bundled, "reranker", draft)
        else:
            blend = {name: weight for name, weight in model.blend.items() if name != "reranker"}
            digests = {"encoder": model.digests["encoder"]}
            model = replace(model, digests=digests, blend=blend, stand_in={}, rerank_cosine=1.0)
        if "reranker" in model.digests:
            model = replace(model, stand_in=fit_stand_in(Matcher(model, "cpu"), sample))
        sources = [NAMES.get(encoder or "", encoder) or bundled.name, *([reranker] if reranker else [])]
        origin = f"It was imported from {' and '.join(Path(source).name for source in sources)}."
        save_model(fit_blend(Matcher(model, "cpu"), sample, spreads=_SPREADS).model, draft, origin)


def _import_encoder(model: ModelFolder, source: str, prompt: str | None, sample: Labelled) -> ModelFolder:
    loaded = load_encoder(source)
    transformer, *rest = loaded
    pooling = getattr(rest[0], "pooling_mode", None) if rest else None
    if pooling not in ("mean", "cls") or any(type(module).__name__ != "Normalize" for module in rest[1:]):
        raise ModelError(f"dupsearch runs a transformer with mean or first-token pooling, and {source} is not one.")
    if prompt is None:
        prompt = loaded.prompts.get(loaded.default_prompt_name) or ("query: " if "e5-" in Path(source).name else "")
    digest = export_bert(transformer.auto_model, tokenizer_of(loaded), model.path, Labelled.of([]), pooling, prompt)
    model = replace(
        model,
        dimensions=loaded.get_embedding_dimension(),
        prompt=prompt,
        scripts=_readable_scripts(model.tokenizer("encoder")),
        digests=model.digests | {"encoder": digest},
    )
    texts = sample.texts[::4]
    ours, theirs = Matcher(model, "cpu").networks.embed(texts), loaded.encode(texts, prompt=prompt)
    _require_agreement(source, ours - ours.mean(axis=0), theirs - theirs.mean(axis=0))
    return model


def _import_reranker(model: ModelFolder, source: str, sample: Labelled) -> ModelFolder:
    loaded = load_reranker(source)
    digest = export_bert(loaded.model, tokenizer_of(loaded), model.path, Labelled.of([]))
    scripts = [name for name in _readable_scripts(model.tokenizer("reranker")) if name in model.scripts]
    model = replace(model, scripts=scripts, digests=model.digests | {"reranker": digest})
    pairs = list(zip(sample.first, sample.second, strict=True))
    theirs = loaded.predict(pairs, activation_fn=lambda logits: logits)
    _require_agreement(source, Matcher(model, "cpu").networks.rerank(sample.first, sample.second), theirs)
    return model


def _readable_scripts(tokenizer: Path) -> list[str]:
    tokens = "\n".join(Tokenizer.from_file(str(tokenizer)).get_vocab())
    return [
        name for name in _SCRIPTS.split() if len(regex.findall(rf"\p{{Script={name}}}.*", tokens)) >= _FEWEST_TOKENS
    ]


def _require_agreement(source: str, ours: Any, theirs: Any) -> None:
    agreement = np.corrcoef(ours.ravel(), theirs.ravel())[0, 1]
    if not agreement >= _LEAST_AGREEMENT:
        raise ModelError(f"{source} does not keep its results in int8: they correlate at only {agreement:.2f}.")
