"""Running Google's face networks on one thread."""

import os
import struct
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from ai_edge_litert.interpreter import Interpreter
from flatbuffers.table import Table

from brow_lib.io.downloads import face_model

# The tensors that are kept besides a network's own outputs: p_re_lu_6, p_re_lu_9 and p_re_lu_12.
# Their numbers cannot change, since the file is checked by its hash.
_INNER_LAYERS = {"face_landmark": [53, 83, 113]}


class Network:
    def __init__(self, name: str) -> None:
        model = _with_outputs(face_model(name).read_bytes(), _INNER_LAYERS.get(name, []))
        self._interpreter = Interpreter(model_content=model, num_threads=1)
        with _no_native_log():
            self._interpreter.allocate_tensors()
        self._input = self._interpreter.tensor(self._interpreter.get_input_details()[0]["index"])
        self._outputs = {output["name"]: output["index"] for output in self._interpreter.get_output_details()}
        self._lock = threading.Lock()

    def __call__(self, rgb: np.ndarray, black: float = 0.0) -> dict[str, np.ndarray]:
        """The outputs by name, for an 8-bit picture that is first scaled to run from `black` to 1."""
        with self._lock:
            cv2.addWeighted(rgb, (1 - black) / 255, rgb, 0, black, dst=self._input()[0], dtype=cv2.CV_32F)
            self._interpreter.invoke()
            return {name: self._interpreter.get_tensor(index) for name, index in self._outputs.items()}


@cache
def network(name: str) -> Network:
    return Network(name)


def _with_outputs(model: bytes, tensors: list[int]) -> bytes:
    """Append a longer list of outputs to a TFLite file, and point its graph at that list.

    Unpacking and repacking the file through LiteRT's schema does the same, but slows every start.
    """
    subgraphs_field, outputs_field = 8, 8  # each is the third field of its table in TFLite's schema
    root = Table(model, struct.unpack_from("<I", model)[0])
    graph = Table(model, root.Indirect(root.Vector(root.Offset(subgraphs_field))))
    field = graph.Offset(outputs_field)
    outputs = [*struct.unpack_from(f"<{graph.VectorLen(field)}i", model, graph.Vector(field)), *tensors]
    edited = bytearray(model + bytes(-len(model) % 4))
    struct.pack_into("<I", edited, graph.Pos + field, len(edited) - (graph.Pos + field))
    return bytes(edited) + struct.pack(f"<I{len(outputs)}i", len(outputs), *outputs)


@contextmanager
def _no_native_log() -> Iterator[None]:
    """LiteRT announces its back end on standard error and has no switch for it."""
    sys.stderr.flush()
    saved = os.dup(2)
    with Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
