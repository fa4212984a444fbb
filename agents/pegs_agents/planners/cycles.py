"""`Episode`'s test for a loop, on a batch of episodes of an agent that may be random."""

import numpy as np


class MoveHistory:
    """The moves of each episode, and the length of the latest cycle that it went round."""

    def __init__(self, cells: int, episodes: int, max_steps: int) -> None:
        self._cells = cells
        self._moves = np.zeros((max_steps, episodes), np.min_scalar_type(cells * (cells + 1)))
        self._steps = 0
        self.cycle_lengths = np.zeros(episodes, np.int64)
        """0 until an episode has come back to its landmark."""

    def append(self, episodes: np.ndarray, moves: np.ndarray) -> None:
        """`moves[i]` is the source and target of `episodes[i]`, or -1 and -1 for no move."""
        sources, targets = (moves + 1).T.astype(np.int64)
        self._moves[self._steps, episodes] = sources * self._cells + targets
        self._steps += 1

    def cycling(self, episodes: np.ndarray, steps: int) -> np.ndarray:
        """Those episodes in which each of the last `steps` moves was also made a cycle earlier."""
        cycles = self.cycle_lengths[episodes]
        episodes = episodes[(cycles > 0) & (steps + cycles <= self._steps)]
        for step in reversed(range(self._steps - steps, self._steps)):
            if len(episodes) == 0:
                break
            a_cycle_earlier = step - self.cycle_lengths[episodes]
            repeats = self._moves[step, episodes] == self._moves[a_cycle_earlier, episodes]
            episodes = episodes[repeats]
        return episodes
