"""Playing with a trained model: onnxruntime and the Cython search. No TensorFlow."""

from ..envs.errors import MuZeroError
from .engine import Engine, SearchResult
from .search import Exploration, Plan

__all__ = ["Engine", "Exploration", "MuZeroError", "Plan", "SearchResult"]
