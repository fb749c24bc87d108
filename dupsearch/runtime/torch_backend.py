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
from dupsearch.runtime.torch_lstm import PairLstm

# cuDNN's attention plans anew for every batch shape, so it is left out.
_ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


class TorchBackend:
    batch_tokens = 65_536
    """About 1 GB of activations."""

    def __init__(self, model: ModelFolder, device: str = "cuda", dtype: torch.dtype = torch.float16) -> None:
        def load(network: str) -> TorchBert | PairLstm:
            weights, config = dequantise(load_file(model.path / f"{network}.safetensors")), model.config(network)
            if config["model_type"] == "lstm":
                lstm = PairLstm(weights["words.weight"])
                lstm.load_state_dict(weights)
                return lstm.to(device).eval()
            return TorchBert({name: tensor.to(device, dtype) for name, tensor in weights.items()}, config)

        self._network = cache(load)
        self._device = device

    def run(self, network: str, batches: Sequence[Batch]) -> Iterator[Floats]:
        forward = self._network(network)
        with torch.inference_mode(), sdpa_kernel(_ATTENTION):
            results = [
                forward(torch.from_numpy(batch.ids).to(self._device), torch.from_numpy(batch.types).to(self._device))
                for batch in batches
            ]
        return (result.cpu().numpy() for result in results)
