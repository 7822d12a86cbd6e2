"""From trained PyTorch modules to the parts of a model, which run without PyTorch."""

import io
import warnings

import onnx
import torch
from torch import nn

from bclm.core.frames import Framing
from bclm.experts.learned import LearnedExperts
from bclm.experts.local import LocalExperts
from bclm.experts.network import Network
from bclm.training.networks import twin
from bclm.training.networks.expert_network import ExpertNetwork


def export_network(
    module: nn.Module, width: int, height: int, *, batch: int = 1, any_size: bool = False, any_batch: bool = False
) -> Network:
    example = torch.zeros(batch, height, width, dtype=torch.uint8)
    axes = {"pixels": ({0: "batch"} if any_batch else {}) | ({1: "height", 2: "width"} if any_size else {})}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            module,
            (example,),
            buffer := io.BytesIO(),  # type: ignore[arg-type]
            input_names=["pixels"],
            dynamic_axes=axes,
            opset_version=17,
            dynamo=False,
        )
    graph = onnx.load_from_string(buffer.getvalue())
    onnx.helper.strip_doc_string(graph)  # It would carry this machine's paths.
    return Network(graph.SerializeToString())


def export_experts(network: ExpertNetwork, framing: Framing) -> LearnedExperts:
    features = export_network(network.features, framing.width, framing.height)
    return LearnedExperts(features, export_local(network.wide), export_local(network.narrow))


def export_local(experts: twin.LocalExperts) -> LocalExperts:
    filters, readout, biases = (part.detach().numpy() for part in (experts.filters, experts.readout, experts.biases))
    return LocalExperts(filters, readout, biases, experts.reach)
