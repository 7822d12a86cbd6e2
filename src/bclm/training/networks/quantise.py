"""8-bit networks, whose inner layers run nearly three times as fast."""

import logging
import tempfile
from collections.abc import Iterable
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
from onnxruntime.quantization import QuantType, quantize_static

from bclm.experts.network import Network


def quantised(network: Network, parts: tuple[str, ...], examples: Iterable[np.ndarray]) -> Network:
    """With the convolutions of these submodules in 8 bits, at the ranges that the example inputs give.

    Leave out a layer that reads the pixels: with one channel it would be slower.
    """
    graph, feeds = onnx.load_from_string(network.graph), ({"pixels": pixels} for pixels in examples)
    nodes = [node.name for node in graph.graph.node if node.name.lstrip("/").startswith(parts)]
    logging.disable(logging.WARNING)  # It advises folding batch normalisation, which the export has done.
    try:
        with tempfile.TemporaryDirectory() as folder:
            quantize_static(
                graph,
                path := Path(folder) / "network.onnx",
                SimpleNamespace(get_next=lambda: next(feeds, None)),
                op_types_to_quantize=["Conv", "Add", "Relu"],
                nodes_to_quantize=nodes,
                per_channel=True,
                reduce_range=True,  # Without VNNI, sums of full 8-bit products overflow.
                activation_type=QuantType.QUInt8,
            )
            return Network(path.read_bytes())
    finally:
        logging.disable(logging.NOTSET)
