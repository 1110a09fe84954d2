"""Playing with a trained model: onnxruntime and the Cython search. No TensorFlow."""

from ..envs.errors import MuZeroError
from .background import BackgroundSearch
from .engine import Engine
from .results import Line, SearchResult
from .search import Exploration, Plan

__all__ = [
    "BackgroundSearch",
    "Engine",
    "Exploration",
    "Line",
    "MuZeroError",
    "Plan",
    "SearchResult",
]
