"""Save the exact player's episodes as a Minari dataset. It needs `pip install "minari[hdf5]"`.

Minari saves under `~/.minari`, or `MINARI_DATASETS_PATH`.
"""

from typing import Any

import gymnasium
import minari
import numpy as np
from minari.data_collector import EpisodeBuffer

from jumping_pegs import Distances, dataset

env: Any = gymnasium.make("jumping_pegs:JumpingPegs-v0", puzzle="3-3", starts="shuffled")
exact, episodes = Distances("3-3"), []
for seed in range(20):
    observations = [env.reset(seed=seed)[0]]
    steps: list[tuple[Any, ...]] = []
    while not steps or not steps[-1][2]:
        labelled: Any = dataset(exact, [env.unwrapped.board])
        action = labelled.optimal[0].argmax()
        observation, *outcome, _ = env.step(action)
        observations.append(observation)
        steps.append((action, *outcome))
    actions, rewards, terminations, truncations = map(np.array, zip(*steps, strict=True))
    episodes.append(
        EpisodeBuffer(
            seed=seed,
            observations=np.array(observations),
            actions=actions,
            rewards=rewards,
            terminations=terminations,
            truncations=truncations,
        )
    )
minari.create_dataset_from_buffers("pegs/exact-v0", episodes, env, algorithm_name="BFS")
saved = minari.load_dataset("pegs/exact-v0")
print(saved.total_episodes, all(episode.terminations[-1] for episode in saved))  # 20 True
