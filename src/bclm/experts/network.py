"""An ONNX graph that runs on ONNX Runtime."""

from dataclasses import dataclass

import numpy as np


@dataclass(eq=False)
class Network:
    """Runs on the calling thread alone, so its results never depend on a thread count."""

    graph: bytes

    def __post_init__(self) -> None:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(
            self.graph, options, ["CPUExecutionProvider"], enable_fallback=False
        )
        self._outputs = [output.name for output in self._session.get_outputs()]

    def __call__(self, pixels: np.ndarray) -> list[np.ndarray]:
        return self._session.run(self._outputs, {"pixels": pixels})

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        """A session cannot be sent to another process, but it can be made again there."""
        return Network, (self.graph,)
