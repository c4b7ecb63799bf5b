"""What a training run is. Plain dataclasses, so that the command line can show them without loading JAX."""

import json
import math
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import tyro

from unionjax.errors import InputError

if TYPE_CHECKING:
    from unionjax.problem.generator.organisation import Organisation
else:
    Organisation = Any  # its package loads JAX


@dataclass(frozen=True)
class Settings:
    """Numbers that change no shape, and so can be swept with vmap."""

    learning_rate: float | None = None
    """Default: that which suits the agent."""
    final_learning_rate: float = 0.0
    """As a share of the first. It falls in a straight line."""
    critic_learning_rate: float = 3e-3
    gamma: float = 1.0
    gae_lambda: float = 0.2
    """For advantages."""
    value_lambda: float = 0.99
    """For the critic's targets."""
    volatility: float = 0.0
    """Adaptive λ: it is divided by 1 + this at each closure and knock-out."""
    clip: float = 0.2
    value_clip: float = 2.0
    entropy: float = 0.1
    """The weight of the bonus. It falls with the learning rate."""
    guidance: float = 1.0
    """The weight of a simple rule's score in an action's advantage, beside the critic's estimate. 0 learns unaided."""
    max_kl: float = 0.1
    """An update ends once the policy has moved this far."""
    max_grad_norm: float = 0.5
    weight_decay: float = 1e-4
    epsilon: float = 0.05
    """DQN's share of random actions at first. It falls to a tenth of that by half-way."""
    target_rate: float = 0.25
    """How far DQN's target network moves after each update."""

    def for_agent(self, agent: str) -> "Settings":
        """With the agent's own learning rate, if none is given."""
        return self if self.learning_rate is not None else replace(self, learning_rate=LEARNING_RATES[agent])


LEARNING_RATES = {
    "transformer-ppo": 5e-4,
    "lstm-ppo": 1.5e-3,
    "gru-ppo": 1.5e-3,
    "graphsage-ppo": 1.5e-3,
    "mlp-ppo": 5e-4,
    "dqn": 5e-4,
    "transformer-dqn": 5e-4,
}


_COUNTS = ("critic_stride", "replayed_rollouts", "restart_interval", "stagger", "eval_episodes")
_SHARES = ("gamma", "gae_lambda", "value_lambda", "epsilon", "target_rate")


@dataclass(frozen=True)
class Config:
    """What to train, on what, and for how long. `resolve_defaults` fills in what is None."""

    agent: str = "transformer-ppo"
    """transformer-ppo, lstm-ppo, gru-ppo, graphsage-ppo, mlp-ppo, dqn or transformer-dqn."""
    num_envs: int | None = None
    """Episodes run side by side. Default: 64 on a CPU, 4096 on a GPU, or fewer for a small budget."""
    total_steps: int | None = None
    """Decisions to train on. Default: 3 million on a CPU, 200 million on a GPU, or more for many episodes."""
    scenario: str = "mixed"
    density: int = 1000
    organisation: tyro.conf.Suppress[Organisation | None] = None  # the command reads it from a file
    variety: bool = True
    """Draw offices of every kind and load, and not only the one that is named."""
    rollout: int | None = None
    """Steps of each episode between updates. Default: 128, or 64 for over 2048 episodes, or less for a small budget."""
    minibatch: int | None = None
    """Steps in one gradient step; a multiple of the rollout. Default: 1024, or what suits the size of an update."""
    epochs: int = 1
    """Passes over each update's steps."""
    day_critic: bool = True
    """A value for each calendar day, from the demand still to come, instead of the study's one value."""
    conflict_attention: bool = True
    """Bias the Transformer's attention toward earlier requests that compete with this one."""
    residual: bool = True
    """Residual connections in the Transformer."""
    make_room: bool = True
    """Let the agent move and evict bookings."""
    defer_penalty: float = 0.1
    """What `later` costs in training on top of its weight. At that weight it nearly ties with the best place."""
    critic_stride: int = 4
    """The day-wise critic learns from one step in so many, since a step changes few of the days."""
    replayed_rollouts: int = 4
    """How many of each episode's latest rollouts DQN keeps."""
    restart_interval: int = 16
    """Finished episodes are replaced every so many steps."""
    stagger: int = 8
    """Over so many first updates each episode is cut short once, so that they do not all run in the same phase."""
    precision: Literal["float32", "bfloat16"] | None = None
    """Of the networks' arithmetic. Default: bfloat16 on an accelerator that has it, else float32."""
    evaluations: int = 10
    """How often the policy is scored beside best-fit, besides once before the first update. 0 turns that off."""
    eval_episodes: int = 8
    """How many fixed episodes it is scored on."""
    settings: Settings = field(default_factory=Settings)

    def __post_init__(self) -> None:
        if self.agent not in LEARNING_RATES:
            raise InputError(f"{self.agent!r} is not an agent that learns; choose from {', '.join(LEARNING_RATES)}")
        for name in ("num_envs", "total_steps", "density", "rollout", "minibatch", "epochs", *_COUNTS):
            if (size := getattr(self, name)) is not None and not 1 <= size < 4e9:
                raise InputError(f"{name.replace('_', '-')} must be at least 1 and under 4 billion, not {size}")
        if self.evaluations < 0:
            raise InputError(f"evaluations must be at least 0, not {self.evaluations}")
        for name, value in vars(self.settings).items():
            most = 1 if name in _SHARES else math.inf
            if isinstance(value, int | float) and not 0 <= value <= most:
                raise InputError(f"{name.replace('_', '-')} must be from 0 to {most}, not {value}")

    @property
    def rollout_steps(self) -> int:
        """With thousands of episodes, shorter rollouts halve what is stored and double the updates."""
        return self.rollout or (64 if (self.num_envs or 0) > 2048 else 128)

    @property
    def unused(self) -> set[str]:
        """The names of the fields and settings that do nothing for this agent."""
        is_dqn = self.agent.endswith("dqn")
        names = (
            {"clip", "value_clip", "entropy", "max_kl"} if is_dqn else {"epsilon", "target_rate", "replayed_rollouts"}
        )
        if is_dqn or not self.day_critic:
            names |= {"critic_stride"}
        if not self.agent.startswith("transformer"):
            names |= {"conflict_attention", "residual"}
        return names


PAPER = Config(
    num_envs=8,
    total_steps=500_000,
    rollout=100,
    minibatch=200,
    epochs=4,
    day_critic=False,
    settings=Settings(
        learning_rate=3e-4,
        final_learning_rate=1.0,
        critic_learning_rate=3e-4,
        gamma=0.99,
        entropy=0.01,
        guidance=0.0,
        gae_lambda=0.95,
        value_lambda=0.95,
    ),
)
"""The study's settings and budget. Its batch of 64 becomes two whole rollouts, which one pass can encode."""

PRESETS = {"default": Config(), "paper": PAPER}
FINE_TUNING = Config(total_steps=1_000_000, settings=Settings(learning_rate=3e-4))


@dataclass(frozen=True)
class Run:
    """All that decides the outcome of a training."""

    config: Config
    seed: int
    data: str | None = None  # the digest of the log that it is fine-tuned on

    def __post_init__(self) -> None:
        check_seed(self.seed)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Run":
        """The run that `run.json` or a checkpoint's manifest describes. Fields added since change nothing."""
        from unionjax.problem.generator.organisation import Organisation

        config = stored["config"] | {"settings": Settings(**{"guidance": 0.0} | stored["config"]["settings"])}
        if organisation := config.get("organisation"):
            config["organisation"] = Organisation(**organisation | {"seats": tuple(organisation["seats"])})
        return cls(Config(**config), stored["seed"], stored["data"])


def check_seed(seed: int) -> None:
    """Refuse a seed outside 32 bits. JAX would wrap it around, so that two seeds gave the same episodes."""
    if not 0 <= seed < 2**32:
        raise InputError(f"the seed must be from 0 to {2**32 - 1}, not {seed}")


def stored_run(folder: Path) -> Run:
    """How the training in a folder began."""
    try:
        return Run.from_json(json.loads((folder / "run.json").read_text()))
    except FileNotFoundError:
        raise InputError(f"there is no training to resume in {folder}; to begin one, leave out --resume") from None
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder / 'run.json'} is damaged: {error}") from None
