"""The training loop: takes in experience, updates the networks, and hands out new models."""

import contextlib
import json
import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict
from threading import Event

import numpy as np
import tensorflow as tf

from ..envs import MuZeroError
from ..envs.records import append_records, recordable
from .actor import Evaluate, Play
from .actor_pool import ActorPool
from .checkpoint import read_checkpoint, write_checkpoint
from .config import Config
from .counters import Counters
from .learner import Learner
from .metrics import Metrics
from .optimizer import learning_rate
from .pacing import Pacer
from .replay import EmbeddedReplay, Replay
from .run_directory import RunDirectory
from .self_play import Experience
from .targets import augment, unroll_targets

# The most of the wall time that each chore may take. A slow one is simply done less often.
REFRESH_SHARE = 0.015  # Writing a model and loading it, together.
EVALUATION_SHARE = 0.05
LOG_SECONDS = 2.0
EXIT_SECONDS = 1.5  # Kept back for the last export and for TensorFlow to shut down.
SAVE_BYTES_PER_SECOND = 200e6  # Assumed when keeping time back for the last checkpoint.

OnLog = Callable[[Counters, Mapping[str, float]], object]


class Trainer:
    """Resumes from the run's checkpoint if there is one. `started` is a `time.monotonic()`."""

    def __init__(
        self, config: Config, run: RunDirectory, strategy: tf.distribute.Strategy, started: float
    ) -> None:
        self._config, self._run, self._started = config, run, started
        self._game = game = config.new_game()
        self._symmetries = game.symmetries() if config.symmetries else []
        self._rng = np.random.default_rng(config.seed)
        self.learner = Learner(game, config, strategy)
        self.replay: Replay = EmbeddedReplay(
            game, config.replay_bytes, config.unroll_steps, config.priority_exponent, self._rng
        )
        self.counters = Counters()
        if run.checkpoint.exists():
            self._restore()
        self._earlier_seconds = self.counters.seconds
        self._pacer = Pacer(config, self.counters)
        self._exporter = self.learner.exporter()
        self._spent: defaultdict[str, float] = defaultdict(float)  # Seconds, by activity.
        self._playing = 0  # Jobs under way.
        self._evaluation_due = self._published_updates = 0.0

    @property
    def progress(self) -> float:
        """From 0 to 1. A resumed run's end moves out by the new command's minutes."""
        config, counters = self._config, self.counters
        if config.updates:
            return counters.updates / config.updates
        return counters.seconds / (self._earlier_seconds + 60 * config.minutes)

    def train(self, actors: ActorPool, stop: Event, on_log: OnLog) -> None:
        """Runs until the budget is spent or `stop` is set, then saves."""
        config = self._config
        self._run.write_config(config)
        with contextlib.closing(Metrics(self._run)) as self._metrics:
            self._publish(check=True)
            log_due = self._tick()
            checkpoint_due = log_due + config.checkpoint_seconds
            while not (stop.is_set() or self._finished()):
                try:
                    self._exchange(actors)
                except MuZeroError:  # An actor failed. What was learned so far is still good.
                    self._finish()
                    raise
                if self._pacer.may_learn(len(self.replay)):
                    self._learn()
                now = self._tick()
                if self._refresh_due(now):
                    with self._timed("refresh"):
                        self._publish(check=False)
                if now >= checkpoint_due:
                    self.save()
                    checkpoint_due = self._tick() + config.checkpoint_seconds
                if now >= log_due:
                    self._log(on_log)
                    log_due = now + max(LOG_SECONDS, now / 1000)
            self._finish()
            self._log(on_log)

    def save(self) -> None:
        with self._timed("checkpoint"):
            sections = {
                "learner": self.learner.state(),
                "replay": self.replay.state(),
                "counters": asdict(self.counters),
                "random": {"state": json.dumps(self._rng.bit_generator.state)},
            }
            write_checkpoint(self._run.checkpoint, sections)

    def _restore(self) -> None:
        with read_checkpoint(self._run.checkpoint) as sections:
            self.learner.restore(sections["learner"])
            self.replay.restore(sections["replay"])
            self.counters = Counters.restored(sections["counters"])
            self._rng.bit_generator.state = json.loads(sections["random"]["state"].item())

    def _tick(self) -> float:
        """Seconds since this command started."""
        now = time.monotonic() - self._started
        self.counters.seconds = self._earlier_seconds + now
        return now

    def _finished(self) -> bool:
        config = self._config
        to_save = sum(array.nbytes for array in self.replay.state().values())
        needed = EXIT_SECONDS + to_save / SAVE_BYTES_PER_SECOND
        out_of_time = self._tick() + needed >= 60 * config.minutes
        return out_of_time or 0 < config.updates <= self.counters.updates

    def _finish(self) -> None:
        self.save()
        self._publish(check=True)

    def _exchange(self, actors: ActorPool) -> None:
        """Hands out the jobs that are due, and takes in what has been done."""
        if self._config.eval_games and self._tick() >= self._evaluation_due:
            actors.submit(Evaluate())
            self._evaluation_due = math.inf
        while self._pacer.may_act(len(self.replay), self._playing):
            actors.submit(Play(self._pacer.job_moves, self.progress))
            self._playing += 1
        with self._timed("waiting"):
            reports = list(actors.reports(0 if self._pacer.may_learn(len(self.replay)) else 0.05))
        for result, seconds, refresh_seconds in reports:
            self._spent["refresh"] += refresh_seconds / self._config.actors
            if isinstance(result, Experience):
                self._spent["self_play"] += seconds / self._config.actors
                self._take(result)
            else:
                self._spent["evaluation"] += seconds / self._config.actors
                self._metrics.add(result)
                pause = max(self._config.eval_seconds, seconds / EVALUATION_SHARE)
                self._evaluation_due = self._tick() + pause

    def _take(self, experience: Experience) -> None:
        self._playing -= 1
        with self._timed("replay"):
            self.replay.add(experience.trajectories)
        self.counters.steps += experience.steps
        self.counters.games += len(experience.returns)
        if experience.records:
            path = self._run.games.with_suffix(recordable(self._game).record_suffix)
            append_records(path, self._game, experience.records)
        for value in experience.returns:
            self._metrics.add({"self_play/return": value})

    def _learn(self) -> None:
        config, counters = self._config, self.counters
        with self._timed("replay"):
            sample = self.replay.sample(config.batch_size)
            weight = sample.importance_weights(config.importance_exponent)
            batch = unroll_targets(sample.windows, weight, self._game.spec, self._rng)
            augment(batch, self._symmetries, self._rng)
        rate = learning_rate(config, counters.updates, self.progress)
        with self._timed("learning"):
            losses, value_errors = self.learner.update(batch, rate, counters.updates)
        with self._timed("replay"):
            self.replay.update_priorities(sample.keys, value_errors)
        counters.updates += 1
        self._metrics.add(losses, "loss/")
        self._metrics.add({"learning_rate": rate})

    def _refresh_due(self, now: float) -> bool:
        new_updates = self.counters.updates - self._published_updates
        affordable = self._spent["refresh"] < REFRESH_SHARE * now
        return affordable and new_updates >= self._config.refresh_updates

    def _publish(self, check: bool) -> None:
        provenance = self.counters.provenance(self._config)
        self._exporter.write(self._run.next_model(), provenance, check)
        self._run.prune_models()
        self._published_updates = self.counters.updates

    def _log(self, on_log: OnLog) -> None:
        now = self._tick()
        self._metrics.add({name: spent / now for name, spent in self._spent.items()}, "time/")
        self._metrics.add({"replay/steps": len(self.replay)})
        self._metrics.write(self.counters)
        on_log(self.counters, self._metrics.latest)

    @contextlib.contextmanager
    def _timed(self, activity: str) -> Iterator[None]:
        started = time.monotonic()
        yield
        self._spent[activity] += time.monotonic() - started
