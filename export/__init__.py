"""Keras h, g and f to an ONNX model directory."""

from .exporter import Exporter, KerasModels

__all__ = ["Exporter", "KerasModels"]
