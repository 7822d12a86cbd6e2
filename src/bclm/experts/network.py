"""An ONNX graph that runs on ONNX Runtime."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Network:
    """Runs on the calling thread alone, so its results never depend on a thread count."""

    graph: bytes

    def __call__(self, pixels: np.ndarray) -> list[np.ndarray]:
        return self._session.run(None, {"pixels": pixels})

    @property
    def input_shape(self) -> tuple[int | str, ...]:
        return tuple(self._session.get_inputs()[0].shape)

    @cached_property
    def _session(self) -> Any:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        return onnxruntime.InferenceSession(self.graph, options, providers=["CPUExecutionProvider"])

    def __getstate__(self) -> dict[str, bytes]:
        """A session cannot be sent to another process, but it can be made again there."""
        return {"graph": self.graph}
