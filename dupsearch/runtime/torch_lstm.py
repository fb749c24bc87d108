"""The LSTM pair classifier. It reads the same joined sequence as the BERT one."""

import torch
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

WIDTH = 64


class PairLstm(nn.Module):
    """Each token is its fixed word vector, its side, and how well the other side's best token matches it."""

    def __init__(self, words: torch.Tensor) -> None:
        super().__init__()
        self.words = nn.Embedding(len(words), words.shape[1], _weight=words, _freeze=True)
        self.narrow = nn.Linear(words.shape[1], WIDTH)
        self.lstm = nn.LSTM(WIDTH + 2, WIDTH, batch_first=True, bidirectional=True)
        self.compare = nn.Linear(4 * WIDTH, WIDTH)
        self.classifier = nn.Linear(WIDTH, 1)
        self.dropout = nn.Dropout(0.15)

    def forward(self, ids: torch.Tensor, types: torch.Tensor, lengths: torch.Tensor | None = None) -> torch.Tensor:
        """`lengths` is for padded batches, which only training has."""
        lengths = torch.full((len(ids),), ids.shape[1]) if lengths is None else lengths.cpu()
        real = (torch.arange(ids.shape[1]) < lengths[:, None]).to(ids.device)[..., None]
        words, side = self.words(ids), types[..., None].float()
        across = (side - side.mT).abs() * real.mT
        match = (words @ words.mT * across).amax(dim=2, keepdim=True)
        tokens = torch.cat([self.dropout(self.narrow(words)), side, match], dim=2)
        packed = pack_padded_sequence(tokens, lengths, batch_first=True, enforce_sorted=False)
        states = pad_packed_sequence(self.lstm(packed)[0], batch_first=True)[0].relu()
        first, second = ((states * mask).amax(dim=1) for mask in (1 - side, side))
        joined = torch.cat([first + second, (first - second).abs()], dim=1)
        return self.classifier(self.compare(self.dropout(joined)).relu())[:, 0]
