"""Running Google's face networks on one thread."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from ai_edge_litert.interpreter import Interpreter

from brow_lib.io.downloads import face_model


class Network:
    def __init__(self, name: str) -> None:
        self._interpreter = Interpreter(model_content=face_model(name).read_bytes(), num_threads=1)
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
