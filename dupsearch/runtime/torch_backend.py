"""The GPU runtime: the same int8 weights, dequantised and run by torch in half precision."""

from collections.abc import Iterator, Sequence
from functools import cache

import torch
from safetensors.torch import load_file
from torch.nn.attention import SDPBackend, sdpa_kernel

from dupsearch.arrays import Floats
from dupsearch.runtime.batches import Batch
from dupsearch.runtime.folder import ModelFolder
from dupsearch.runtime.torch_bert import TorchBert, dequantise

# cuDNN's attention plans anew for every batch shape, so it is left out.
_ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


class TorchBackend:
    batch_tokens = 65_536
    """About 1 GB of activations."""

    def __init__(self, model: ModelFolder, device: str = "cuda", dtype: torch.dtype = torch.float16) -> None:
        def load(network: str) -> TorchBert:
            weights = dequantise(load_file(model.path / f"{network}.safetensors"))
            return TorchBert({name: tensor.to(device, dtype) for name, tensor in weights.items()}, model.heads)

        self._network = cache(load)
        self._device = device

    def run(self, network: str, batches: Sequence[Batch]) -> Iterator[Floats]:
        bert = self._network(network)
        with torch.inference_mode(), sdpa_kernel(_ATTENTION):
            results = [
                bert(torch.from_numpy(batch.ids).to(self._device), torch.from_numpy(batch.types).to(self._device))
                for batch in batches
            ]
        return (result.cpu().numpy() for result in results)
