"""SB3's DQN with hindsight experience replay, which learns to reach any board from any other."""

import gymnasium
from stable_baselines3 import DQN, HerReplayBuffer

from jumping_pegs import GoalConditioned, Puzzle
from pegs_experiments import evaluate

env = gymnasium.make("jumping_pegs:JumpingPegs-v0", puzzle="2-1", starts="shuffled")
model = DQN(
    "MultiInputPolicy",
    GoalConditioned(env),
    replay_buffer_class=HerReplayBuffer,
    buffer_size=10_000,
    batch_size=128,
    learning_rate=3e-3,
    gamma=0.9,
    target_update_interval=100,
    exploration_final_eps=0.3,
    seed=0,
)
model.learn(5000)

for goal in ("B_WW", "WBW_", "_WWB"):
    (result,) = evaluate(model, Puzzle("WW_B", goal), starts="all")
    assert result.scrambled
    print(f"Towards {goal}: {result.scrambled.solved_rate:.0%} of the boards solved")
