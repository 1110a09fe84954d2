"""How much memory a run will need on this machine, worked out before it starts."""

import math
from pathlib import Path

from ..envs import Game, MuZeroError
from ..inference.devices import has_gpu
from .config import Config
from .placement import Placement
from .recorder import recorded_rows
from .replay import replay_capacity
from .trajectories import Trajectories, Window, taught_frames

TENSORFLOW_BYTES = 600 << 20
ACTOR_BYTES = 100 << 20
REVERB_ITEM_BYTES = 1200
REVERB_COMPRESSION = 20  # At best.
COPIES_OF_WEIGHTS = 8  # Gradients, the optimiser's slots, and the export.
CGROUP_LIMIT = Path("/sys/fs/cgroup/memory.max")


def footprint(config: Config, placement: Placement) -> dict[str, int]:
    """Bytes for each part, once the replay is full. It errs low, to refuse nothing that fits."""
    game = config.new_game()
    row = sum(column.nbytes for column in Trajectories.zeros(game, 1))
    state, weights, activations = _network_sizes(game, config)
    observation = math.prod(game.spec.observation_shape)

    steps = replay_capacity(game, config.replay_bytes, config.priority_exponent > 0)
    budgets = [config.steps, config.updates * config.batch_size / config.replay_ratio]
    steps = int(min([steps, *(budget + config.warmup_steps for budget in budgets if budget)]))
    stored = REVERB_ITEM_BYTES + row // REVERB_COMPRESSION if placement.uses_reverb else row
    replay = 0 if placement.servers else steps * stored

    on_host = placement.strategy == "cpu" or (placement.strategy == "auto" and not has_gpu())
    frames = Window.of(game, config).frames
    sample = observation * frames + 4 * on_host * (
        activations + observation * taught_frames(config)
    )
    learner = TENSORFLOW_BYTES + 4 * weights * COPIES_OF_WEIGHTS + config.batch_size * sample

    a_game = recorded_rows(game, config) * row + 4 * (observation + state * config.simulations)
    actor = ACTOR_BYTES + placement.uses_reverb * TENSORFLOW_BYTES // 2 + 4 * weights
    return {
        "replay": replay,
        "learner": learner,
        "actors": config.actors * (actor + config.games * a_game),
    }


def check_fits(config: Config, placement: Placement) -> None:
    parts, memory = footprint(config, placement), _memory()
    if sum(parts.values()) > memory:
        remedies = {
            "replay": "replay_bytes",
            "learner": "batch_size or width",
            "actors": "actors or games",
        }
        shares = ", ".join(f"{part} {size / 2**30:,.1f}" for part, size in parts.items())
        remedy = remedies[max(parts, key=parts.__getitem__)]
        raise MuZeroError(
            f"this run needs {sum(parts.values()) / 2**30:,.1f} GiB of memory ({shares}), and the "
            f"machine has {memory / 2**30:,.1f}: lower {remedy}"
        )


def _network_sizes(game: Game, config: Config) -> tuple[int, int, int]:
    """Numbers in a state, in the weights, and in what one sample keeps for its gradient."""
    shape, tower = game.spec.observation_shape, config.network == "tower"
    pixels = math.prod(shape[:2])
    cells = (pixels if config.stem == "none" else min(pixels, 36)) if tower else 1
    state, blocks = cells * config.width, config.representation_blocks + config.dynamics_blocks
    weights = (2 * blocks + 1) * config.width**2 * (9 if tower else 1)
    weights += config.width * (
        9 * shape[-1] if tower else math.prod(shape) * (config.stem == "none")
    )
    calls_of_g = config.unroll_steps * (2 if config.chance_codes else 1)
    layers = 2 * config.representation_blocks + calls_of_g * (2 * config.dynamics_blocks + 2)
    stem = {"none": 0, "strided": 1 / 32, "residual": config.stem_blocks * 3 / 8}[config.stem]
    return state, weights, int(state * layers + stem * pixels * config.stem_planes)


def _memory() -> int:
    """The machine's, or the container's if that is less."""
    import psutil

    limit = CGROUP_LIMIT.read_text().strip() if CGROUP_LIMIT.exists() else ""
    return min(psutil.virtual_memory().total, int(limit) if limit.isdecimal() else 2**63)
