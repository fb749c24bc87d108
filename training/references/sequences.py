"""Token sequences for the recurrent models, and the word vectors that stand in for word2vec and GloVe."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from safetensors.torch import load_file
from tokenizers import Tokenizer

from dupsearch.arrays import Ints
from dupsearch.runtime.folder import BUNDLED


class Sequences:
    def __init__(self, rows: Iterable[Sequence[int]], limit: int) -> None:
        kept = [row[:limit] or [0] for row in rows]
        self.lengths = np.array(list(map(len, kept)))
        self._table = torch.tensor([[*row, *[0] * (limit - len(row))] for row in kept])

    def take(self, rows: Ints) -> tuple[torch.Tensor, torch.Tensor]:
        """Ids padded on the right with 0, and the place of each row's last token."""
        return self._table[rows, : self.lengths[rows].max()], torch.from_numpy(self.lengths[rows] - 1)


def word_pieces(texts: Sequence[str], limit: int) -> Sequences:
    tokenizer = Tokenizer.from_file(str(BUNDLED / "tokenizer.json"))
    tokenizer.no_padding()
    return Sequences((row.ids for row in tokenizer.encode_batch_fast(texts, add_special_tokens=False)), limit)


def word_vectors() -> torch.Tensor:
    """The bundled encoder's token embeddings, scaled to the spread of word2vec's."""
    stored = load_file(BUNDLED / "encoder.safetensors")
    vectors = stored["words.weight"] * stored["words.scale"]
    return 0.2 * (vectors - vectors.mean(dim=0)) / vectors.std()
