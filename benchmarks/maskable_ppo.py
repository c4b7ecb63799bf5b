"""The peer for training: sb3-contrib's MaskablePPO, with networks of our sizes on our environment.

It has no memory between steps, so each observation holds the last 100 tokens and the Transformer encodes them again.
It gets our vmapped environment as its VecEnv, minibatches that suit the cache, and only the last query in the last
layer. Its critic is the study's, which is cheaper than our day-wise one.
"""

import time
from typing import Any

import gymnasium
import jax
import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableMultiInputActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor, nn

from unionjax import env
from unionjax.networks.transformer import sinusoids

EPISODES, ROLLOUT, MINIBATCH, EPOCHS = 32, 128, 128, 4
WINDOW, WIDTH = 100, 128


class Episodes(VecEnv):
    """A rollout is far shorter than an episode, so none ends."""

    render_mode = None

    def __init__(self) -> None:
        params, self.keys = env.make_params(), jax.random.split(jax.random.key(7), EPISODES)
        self.seen, self.state = jax.vmap(env.reset, (0, None))(self.keys, params)
        self.advance = jax.jit(
            jax.vmap(lambda key, state, action: env.step(key, state, action, params)), donate_argnums=1
        )
        self.history = np.zeros((EPISODES, WINDOW, self.seen.token.shape[-1]), np.float32)
        boxes = {name: gymnasium.spaces.Box(-8, 8, array.shape[1:]) for name, array in self.reset().items()}
        super().__init__(EPISODES, gymnasium.spaces.Dict(boxes), gymnasium.spaces.Discrete(env.ACTIONS))

    def reset(self) -> dict[str, np.ndarray]:
        self.history = np.concatenate([self.history[:, 1:], np.asarray(self.seen.token)[:, None]], 1)
        return {"history": self.history, "candidates": np.array(self.seen.candidates)}

    def step_async(self, actions: np.ndarray) -> None:
        self.seen, self.state, self.reward, *_ = self.advance(self.keys, self.state, actions.astype(np.int32))

    def step_wait(self) -> tuple[Any, ...]:
        return self.reset(), np.array(self.reward), np.zeros(EPISODES, bool), [{} for _ in range(EPISODES)]

    def env_method(self, *_: Any, **__: Any) -> list[np.ndarray]:
        """Only `action_masks` is ever called."""
        return list(np.array(self.seen.action_mask))

    def get_attr(self, *_: Any, **__: Any) -> list[None]:
        return [None] * EPISODES

    def env_is_wrapped(self, *_: Any, **__: Any) -> list[bool]:
        return [False] * EPISODES

    def set_attr(self, *_: Any, **__: Any) -> None: ...

    def close(self) -> None: ...


class Layer(nn.Module):
    def __init__(self, last: bool) -> None:
        super().__init__()
        self.last, self.norm, self.merge = last, nn.LayerNorm(WIDTH), nn.Linear(WIDTH, WIDTH)
        self.query, self.key, self.value = (nn.Linear(WIDTH, WIDTH) for _ in range(3))
        self.feed_forward = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 256), nn.ReLU(), nn.Linear(256, WIDTH))

    def forward(self, hidden: Tensor) -> Tensor:
        normed, kept = self.norm(hidden), slice(-1 if self.last else 0, None)
        parts = (
            x.unflatten(-1, (4, -1)).transpose(1, 2)
            for x in (self.query(normed[:, kept]), self.key(normed), self.value(normed))
        )
        read = nn.functional.scaled_dot_product_attention(*parts, is_causal=not self.last)
        hidden = hidden[:, kept] + self.merge(read.transpose(1, 2).flatten(2))
        return hidden + self.feed_forward(hidden)


class Extractor(BaseFeaturesExtractor):
    """Gives the actions' scores and then the value. SB3's own last layers, which follow, cost next to nothing."""

    def __init__(self, space: gymnasium.spaces.Dict) -> None:
        super().__init__(space, env.ACTIONS + 1)

        def head(width: int) -> nn.Module:
            return nn.Sequential(
                nn.Linear(WIDTH, 256), nn.ReLU(), nn.Linear(256, 128), nn.ReLU(), nn.Linear(128, width)
            )

        self.embed, self.positions = (
            nn.Linear(space["history"].shape[-1], WIDTH),
            torch.tensor(sinusoids(WIDTH, WINDOW)),
        )
        self.layers = nn.Sequential(Layer(False), Layer(False), Layer(True), nn.LayerNorm(WIDTH))
        self.context, self.value, self.candidate = head(64), head(1), nn.Linear(space["candidates"].shape[-1], 64)
        self.score = nn.Sequential(nn.ReLU(), nn.Linear(64, 32), nn.ReLU(), nn.Linear(32, 1))

    def forward(self, observations: dict[str, Tensor]) -> Tensor:
        encoding = self.layers(self.embed(observations["history"]) + self.positions)
        scores = self.score(self.candidate(observations["candidates"]) + self.context(encoding))
        return torch.cat([scores, self.value(encoding)], 1)[..., 0]


def steps_per_second() -> dict[str, float]:
    began, episodes = time.perf_counter(), Episodes()
    episodes.step(np.zeros(EPISODES))
    network = {"features_extractor_class": Extractor, "net_arch": []}
    model = MaskablePPO(
        MaskableMultiInputActorCriticPolicy,
        episodes,
        n_steps=ROLLOUT,
        batch_size=MINIBATCH,
        n_epochs=EPOCHS,
        policy_kwargs=network,
    )
    compiled = time.perf_counter()
    model.learn(EPISODES * ROLLOUT)
    return {"compile_seconds": compiled - began, "per_second": model.num_timesteps / (time.perf_counter() - compiled)}
