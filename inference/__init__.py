"""Playing with a trained model: onnxruntime and the Cython search. No TensorFlow."""

from ..envs.errors import MuZeroError
from .background import BackgroundSearch
from .engine import Engine
from .model import Plan
from .results import Line, SearchResult
from .search import Exploration

__all__ = [
    "BackgroundSearch",
    "Engine",
    "Exploration",
    "Line",
    "MuZeroError",
    "Plan",
    "SearchResult",
]
