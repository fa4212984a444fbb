"""Wrappers as users write them: plain ones, which no library's base class describes."""

import gymnasium
import numpy as np


class Flip(gymnasium.Wrapper):
    """Shows `1 - observation`."""

    def reset(self, *, seed=None, options=None):
        observation, info = self.env.reset(seed=seed, options=options)
        return 1 - observation, info

    def step(self, action):
        observation, *others = self.env.step(action)
        return 1 - observation, *others


class AppendMask(gymnasium.ObservationWrapper):
    def __init__(self, env):
        super().__init__(env)
        size = np.prod(env.observation_space.shape) + env.action_space.n
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (size,))

    def observation(self, observation):
        return np.append(observation, self.unwrapped.action_masks()).astype(np.float32)


class Mirror(gymnasium.Wrapper):
    """Numbers the actions, and the mask, from the other end."""

    def step(self, action):
        return self.env.step(self.action_space.n - 1 - action)

    def action_masks(self):
        return self.env.get_wrapper_attr("action_masks")()[::-1]
