"""Every training setting, with its range and meaning. The defaults are tuned on CartPole."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from ..envs import Game, MuZeroError, make_game
from ..envs.game import MAX_HISTORY, AtariOptions
from ..inference.devices import Device
from ..inference.players import BASELINE_PATTERN
from ..inference.sampled_model import MAX_SAMPLES
from ..inference.search import Planner, RootPolicy


def _doc(description: str, **limits: Any) -> Meta:
    return Meta(description=description, **limits)


# fmt: off
class Config(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    game: Annotated[str, _doc(
        "connect4, tictactoe, 2048, chess, shogi, go5 to go19, an Atari game, a Gymnasium id, "
        "openspiel:NAME or MODULE:FACTORY")]
    history: Annotated[int, _doc(
        "Positions in an observation of chess, shogi, Go or Atari", ge=1, le=MAX_HISTORY)] = 1
    seed: Annotated[int, _doc("Seeds weights, games, noise and sampling", ge=0, le=2**31 - 1)] = 0
    init: Annotated[str, _doc("A model whose weights the run starts from")] = ""

    # Learning from recordings, in place of self-play
    data: Annotated[str, _doc("A data set from `muzero import`, or a run with its replay")] = ""
    held_out: Annotated[float, _doc("Share of it kept for measuring", ge=0, le=0.5)] = 0.02
    evaluations: Annotated[bool, _doc("Learn values from the records' evaluations")] = True

    # Atari
    frame_size: Annotated[int, _doc("Height and width of a frame", ge=16, le=210)] = 84
    colour: Annotated[bool, _doc("RGB frames rather than grey")] = False
    action_history: Annotated[bool, _doc("A plane for the action before each frame")] = False
    frame_skip: Annotated[int, _doc("Emulator frames in a step", ge=1, le=60)] = 4
    sticky_actions: Annotated[float, _doc(
        "Chance in each emulator frame that the last action repeats", ge=0, le=1)] = 0.25
    noop_starts: Annotated[int, _doc(
        "An episode starts after fewer than this many idle frames", ge=0, le=1000)] = 30
    max_frames: Annotated[int, _doc("Emulator frames in an episode", ge=1, le=10**8)] = 108_000
    life_loss: Annotated[bool, _doc("A lost life ends the return, though not the episode")] = True
    all_actions: Annotated[bool, _doc("All 18 actions, not only those that the game uses")] = False

    # Budget
    minutes: Annotated[float, _doc("Wall time of one command", gt=0, le=1e7)] = 5.0
    updates: Annotated[int, _doc("Stop at this many updates in all; 0 for no limit", ge=0)] = 0
    steps: Annotated[int, _doc("Environment steps in all, at most; 0 for no limit", ge=0)] = 0

    # Networks
    network: Annotated[Literal["mlp", "tower"], _doc("Dense or convolutional blocks")] = "mlp"
    width: Annotated[int, _doc("Units, or channels of a tower", ge=2, le=4096)] = 64
    stem: Annotated[Literal["none", "strided", "residual"], _doc(
        "How h shrinks an image: by plain convolutions, or with the paper's blocks")] = "none"
    stem_planes: Annotated[int, _doc("Channels at the end of the stem", ge=2, le=4096)] = 32
    stem_blocks: Annotated[int, _doc("In each stage of a residual stem", ge=1, le=16)] = 3
    representation_blocks: Annotated[int, _doc("Residual blocks in h", ge=0, le=64)] = 1
    dynamics_blocks: Annotated[int, _doc("Residual blocks in g", ge=0, le=64)] = 1
    head_width: Annotated[int, _doc("Hidden units of f and the reward head", ge=1, le=4096)] = 64
    bins: Annotated[int, _doc("Categories of value and reward", ge=2, le=2001)] = 101
    value_limit: Annotated[float, _doc("Largest value or reward held", gt=0, le=1e9)] = 2000.0
    squash_values: Annotated[bool, _doc("Space the bins by the paper's transform")] = True
    value_prefix: Annotated[bool, _doc(
        "g learns the sum of the rewards so far in an unroll, not each one's moment")] = False
    chance_codes: Annotated[int, _doc(
        "Outcomes of a move in the model; above 0 is Stochastic MuZero", ge=0, le=64)] = 0

    # Self-play
    planner: Annotated[Planner, _doc("What gives the moves in its trees; rules is AlphaZero")] = (
        "learned")
    root_policy: Annotated[RootPolicy, _doc("The search in self-play")] = "gumbel"
    simulations: Annotated[int, _doc("Per self-play move", ge=1, le=100_000)] = 8
    considered: Annotated[int, _doc("Root actions that Gumbel samples", ge=1, le=100_000)] = 16
    samples: Annotated[int, _doc(
        "Actions drawn at each node; above 0 is Sampled MuZero", ge=0, le=MAX_SAMPLES)] = 0
    dirichlet_alpha: Annotated[float, _doc("Root noise, but for Gumbel", gt=0, le=100)] = 0.25
    sampled_moves: Annotated[int, _doc(
        "But for Gumbel, this many moves of a game are drawn, then the best played; 0 draws all, "
        "at temperature 1, 0.5 and 0.25 as training goes", ge=0)] = 0
    random_opening: Annotated[int, _doc(
        "Games start after up to this many unrecorded random moves", ge=0, le=1000)] = 0
    random_moves: Annotated[float, _doc("Share of moves played at random", ge=0, le=1)] = 0.0
    actors: Annotated[int, _doc(
        "Self-play processes on this machine; -1 is one, or half the cores if --strategy names "
        "an accelerator or a cluster", ge=-1, le=256)] = -1
    device: Annotated[Device, _doc("Where those actors run the networks")] = "auto"
    games: Annotated[int, _doc("Games that each actor plays at once", ge=1, le=8192)] = 32
    piece_steps: Annotated[int, _doc(
        "Longer episodes reach the replay in pieces of this length", ge=1, le=100_000)] = 25
    gate_games: Annotated[int, _doc(
        "Games of a new network against the acting one; 0 for no gate", ge=0, le=10_000)] = 0
    gate_score: Annotated[float, _doc("The share of points that it needs", ge=0, le=1)] = 0.55

    # Targets
    discount: Annotated[float, _doc("Per step", gt=0, le=1)] = 0.997
    td_steps: Annotated[int, _doc("Rewards before a return bootstraps", ge=1, le=10_000)] = 50
    td_lambda: Annotated[float, _doc(
        "Below 1, mixes each step's search value into the return", ge=0, le=1)] = 1.0
    unroll_steps: Annotated[int, _doc(
        "Steps of g in the loss; 0 leaves g untrained", ge=0, le=100)] = 3
    clip_rewards: Annotated[bool, _doc("Learn from rewards cut to [-1, 1]")] = False
    reanalyze: Annotated[float, _doc(
        "Share of samples that get a new search; above 0, a target network gives every "
        "return's bootstrap", ge=0, le=1)] = 0.0
    imitation: Annotated[float, _doc(
        "Share of the run that keeps the stored targets before reanalyze", ge=0, le=1)] = 0.0
    target_updates: Annotated[int, _doc("Least updates between target networks", ge=1)] = 100
    off_policy_correction: Annotated[bool, _doc(
        "Under reanalyze, older steps get shorter returns, bootstrapped by a search")] = False
    search_value_age: Annotated[float, _doc(
        "Under reanalyze, a step played this share of the run ago or more takes the new search's "
        "value as its target; 1 for never", ge=0, le=1)] = 1.0
    symmetries: Annotated[bool, _doc("Train on the game's mirror images too")] = True

    # Replay
    replay_bytes: Annotated[int, _doc("Memory for the replay", ge=1024, le=2**44)] = 8_000_000
    priority_exponent: Annotated[float, _doc("Alpha; 0 samples uniformly", ge=0, le=2)] = 0.0
    importance_exponent: Annotated[float, _doc("Beta, under priorities", ge=0, le=1)] = 1.0
    replay_ratio: Annotated[float, _doc(
        "Positions sampled per environment step", gt=0, le=100_000)] = 8.0
    warmup_steps: Annotated[int, _doc("Replay steps before the first update", ge=1)] = 2000

    # Learner
    batch_size: Annotated[int, _doc("Positions per update, on all devices", ge=1, le=65_536)] = 256
    optimizer: Annotated[Literal["adam", "muon", "sgd"], _doc("The update rule")] = "muon"
    learning_rate: Annotated[float, _doc("The peak", gt=0, le=10)] = 5e-3
    weight_decay: Annotated[float, _doc("Per unit of learning rate", ge=0, le=1)] = 0.02
    value_weight: Annotated[float, _doc("Of the value loss", ge=0, le=1000)] = 0.5
    consistency_weight: Annotated[float, _doc("Of the consistency loss", ge=0, le=1000)] = 2.0
    commitment_weight: Annotated[float, _doc(
        "Of the pull towards few chance codes", ge=0, le=1000)] = 0.0
    territory_weight: Annotated[float, _doc("Of Go's final-territory loss", ge=0, le=1000)] = 4.0
    refresh_updates: Annotated[int, _doc("Least updates between actors' models", ge=1)] = 20
    precision: Annotated[Literal["auto", "float32", "bfloat16", "float16"], _doc(
        "Of the layers in training; auto is 16 bits on a GPU or TPU")] = "auto"
    updates_per_call: Annotated[int, _doc(
        "Updates in one call to the device; 0 chooses", ge=0, le=1000)] = 0
    wait_seconds: Annotated[float, _doc(
        "Longest wait for a replay server, an actor or another worker", ge=1, le=1e6)] = 120.0

    # The exported model's search defaults
    play_simulations: Annotated[int, _doc("Per move in play", ge=0, le=100_000)] = 50
    play_root_policy: Annotated[RootPolicy, _doc("The search in play")] = "puct"
    play_planner: Annotated[Planner, _doc("What gives the moves in the tree")] = "learned"

    # Reporting
    save_games: Annotated[bool, _doc("Keep self-play games as PGN, CSA or SGF")] = False
    eval_games: Annotated[int, _doc("Games per evaluation; 0 for none", ge=0, le=100_000)] = 16
    eval_simulations: Annotated[int, _doc("Per move in evaluation", ge=0, le=100_000)] = 32
    eval_opponent: Annotated[str, _doc(
        "random or uct:PLAYOUTS, in two-player games", pattern=BASELINE_PATTERN)] = "uct:100"
    eval_seconds: Annotated[float, _doc("Least time between evaluations", gt=0, le=1e7)] = 10.0
    checkpoint_seconds: Annotated[float, _doc("Time between checkpoints", gt=0, le=1e7)] = 120.0

    @property
    def atari(self) -> AtariOptions:
        return msgspec.convert(self, AtariOptions, from_attributes=True)

    @property
    def convolutional(self) -> bool:
        return self.network == "tower" or self.stem != "none"

    @property
    def longest_wait(self) -> float:
        """Before training starts. It leaves time for that start within `minutes`."""
        return max(1, min(self.wait_seconds, round(60 * self.minutes) - 10))

    def new_game(self) -> Game:
        return make_game(self.game, self.history, self.atari)
# fmt: on


# These can differ between the commands of one run. A change to any other makes it another run.
ADJUSTABLE = frozenset(
    {
        "minutes",
        "updates",
        "steps",
        "actors",
        "device",
        "precision",
        "updates_per_call",
        "wait_seconds",
        "gate_games",
        "gate_score",
        "play_simulations",
        "play_root_policy",
        "play_planner",
        "save_games",
        "eval_games",
        "eval_simulations",
        "eval_opponent",
        "eval_seconds",
        "checkpoint_seconds",
    }
)

# With the game, these fix the networks' weights and what they mean. A model carries them.
NETWORK_SETTINGS = (
    *("network", "width", "stem", "stem_planes", "stem_blocks", "representation_blocks"),
    *("dynamics_blocks", "head_width", "bins", "value_limit", "squash_values", "value_prefix"),
    "chance_codes",
)


def check_same_run(
    stored: Config, asked: Config, where: object, advice: str, also: tuple[str, ...] = ()
) -> None:
    """Compares the settings that are not adjustable, and those in `also`."""
    for key in Config.__struct_fields__:
        old, new = getattr(stored, key), getattr(asked, key)
        if (key in also or key not in ADJUSTABLE) and old != new:
            raise MuZeroError(
                f"{where} holds a different run: its {key} is {old!r}, not {new!r}; {advice}"
            )
