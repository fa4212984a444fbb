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


class RecordedFlip(Flip, gymnasium.utils.RecordConstructorArgs):
    """The same, in a form that a spec can make again."""

    def __init__(self, env):
        gymnasium.utils.RecordConstructorArgs.__init__(self)
        Flip.__init__(self, env)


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


class Switch(gymnasium.ObservationWrapper, gymnasium.utils.RecordConstructorArgs):
    """Shows `1 - observation` while it is on. A spec can make it again, as it was at first."""

    def __init__(self, env, on=False):
        gymnasium.utils.RecordConstructorArgs.__init__(self, on=on)
        gymnasium.ObservationWrapper.__init__(self, env)
        self.on = on
        self.task = lambda: "a name that our env has too"

    def observation(self, observation):
        return 1 - observation if self.on else observation
