"""A policy is scored in its own env, wrappers and all, and that env is left as it was."""

import copy
import random
import threading

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces, wrappers
from sb3_contrib import MaskablePPO
from sb3_contrib.common.wrappers import ActionMasker
from stable_baselines3 import A2C
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import (
    DummyVecEnv,
    SubprocVecEnv,
    VecEnvWrapper,
    VecFrameStack,
    VecNormalize,
)

from jumping_pegs import JumpingPegsEnv, PegsError, Puzzle, TextPlay
from pegs_agents import as_agent
from pegs_agents.sb3_env import PegsVecEnv
from pegs_experiments import Tracker, diagnose, evaluate
from pegs_experiments.evaluation.proofs import prove
from pegs_experiments.sb3 import TrackerCallback
from pegs_experiments.training.hyperparameters import Hyperparameters
from support import ENV_ID, python
from window_policy import SHIPPED, WINDOW, good, make
from wrappers import AppendMask, Flip, Mirror


def unflipping(observation, mask):
    return good(1 - observation, mask)


def flipped(puzzle="2-2"):
    return Flip(make(puzzle))


class VecFlip(VecEnvWrapper):
    def reset(self):
        return 1 - self.venv.reset()

    def step_wait(self):
        observations, *others = self.venv.step_wait()
        return 1 - observations, *others


class FlippedEnv(JumpingPegsEnv):
    def reset(self, **options):
        observation, info = super().reset(**options)
        return 1 - observation, info

    def step(self, action):
        observation, *others = super().step(action)
        return 1 - observation, *others


FLIPPED_ENVS = {
    "wrapper": flipped,
    "subclass": lambda size: FlippedEnv(size, "window"),
    "VecEnvWrapper": lambda size: VecFlip(DummyVecEnv([lambda: make(size)] * 3)),
    "around our batch": lambda size: VecFlip(PegsVecEnv(3, puzzle=size, observation="window")),
    "sync": lambda size: gymnasium.vector.SyncVectorEnv([lambda: flipped(size)] * 2),
    "vector rescale": lambda size: wrappers.vector.TransformObservation(
        wrappers.vector.RescaleObservation(
            gymnasium.make_vec(ENV_ID, 2, puzzle=size, observation="window"), -1, 0
        ),
        np.negative,
    ),
}


@pytest.mark.parametrize("kind", FLIPPED_ENVS)
def test_a_wrapper_is_run_wherever_it_hides_and_another_size_needs_a_function(kind):
    make_env = FLIPPED_ENVS[kind]
    env = make_env("2-2")
    results = evaluate(unflipping, "2-2", env=env, starts=20)
    results += evaluate(unflipping, "7-5", env=make_env, starts=20)
    assert [result.moves for result in results] == [8, 47]
    plain = evaluate(SHIPPED, ["2-2", "7-5"], starts=20)
    assert [result.scrambled for result in results] == [result.scrambled for result in plain]

    with pytest.raises(
        PegsError, match=r"may have been built for 2-2; give env= an evaluation env"
    ):
        evaluate(unflipping, "7-5", env=env)
    env.close()


def test_a_wrapper_that_was_told_the_size_does_not_play_another():
    def told(cells):
        return lambda observation: observation * (cells == 5)

    env = wrappers.TransformObservation(make(), told(5), None)
    with pytest.raises(PegsError, match="an evaluation env of that puzzle"):
        evaluate(good, "9-9", env=env)


@pytest.mark.parametrize("in_vector", [False, True])
def test_an_unreadable_turn_of_text_costs_a_step(in_vector):
    def text_env():
        return TextPlay(JumpingPegsEnv("1-1"))

    replies = iter(["Hmm.", "move = [0, 1]", "move = [0, 2]", "move = [2, 0]", "move = [1, 2]"])
    env = gymnasium.vector.SyncVectorEnv([text_env]) if in_vector else text_env()
    (result,) = evaluate(lambda text, mask: next(replies), "1-1", env=env)
    assert (result.moves, result.illegal_actions, result.excess) == (3, 2, 2)


@pytest.mark.parametrize("with_plain_env", [False, True])
def test_a_model_that_lost_its_vec_normalize_is_refused(with_plain_env, tmp_path):
    env = VecNormalize(DummyVecEnv([make]))
    A2C("MlpPolicy", env, seed=0).learn(20).save(tmp_path / "model")
    loaded = A2C.load(tmp_path / "model", env=make() if with_plain_env else None)
    with pytest.raises(PegsError, match="such as VecNormalize"):
        evaluate(loaded, "2-2", observation="window")
    assert evaluate(loaded, "2-2", env=env)[0].bfs == 8


def test_nor_does_a_frame_stack_stand_in_for_it(tmp_path):
    stacked = VecFrameStack(DummyVecEnv([make]), 2)
    A2C("MlpPolicy", VecNormalize(stacked), seed=0).learn(20).save(tmp_path / "model")
    with pytest.raises(PegsError, match="such as VecNormalize"):
        evaluate(A2C.load(tmp_path / "model"), "2-2", env=stacked)


def test_a_loaded_model_whose_shape_fits_a_window_and_a_board_must_say_which(tmp_path):
    A2C("MlpPolicy", make("3-2"), seed=0).learn(20).save(tmp_path / "model")
    loaded = A2C.load(tmp_path / "model")
    with pytest.raises(PegsError, match="the board or a window; say which"):
        evaluate(loaded, "3-2")
    assert evaluate(loaded, "3-2", observation="window")[0].bfs == 11


@pytest.mark.parametrize(
    "limited",
    [
        lambda **options: gymnasium.make(ENV_ID, max_steps=16, **options),
        lambda **options: gymnasium.make(ENV_ID, max_episode_steps=16, **options),
        lambda **options: wrappers.TimeLimit(JumpingPegsEnv(**options), 16),
        lambda **options: gymnasium.make_vec(ENV_ID, 2, max_episode_steps=16, **options),
        lambda **options: SubprocVecEnv(
            [lambda: gymnasium.make(ENV_ID, max_episode_steps=16, **options)], "fork"
        ),
    ],
)
def test_diagnose_reads_the_step_limit_wherever_it_is_set(limited):
    env = limited(puzzle="3-3", observation="window", slip=0.1)
    assert diagnose(good, "3-3", env=env, batched=True).solve_chance == pytest.approx(0.38715, 1e-4)
    env.close()


def test_colours_and_rules_keep_their_meaning_behind_a_wrapper():
    puzzles = [Puzzle("BWBWW_B", "BBB_WWW"), Puzzle("4-3", forward_only=True), "RR_GG"]
    for env in (wrappers.FlattenObservation(make()), VecFrameStack(PegsVecEnv(2, **WINDOW), 1)):
        ours = evaluate(good, puzzles, env=env, starts=30)
        for wrapped, plain in zip(ours, evaluate(SHIPPED, puzzles, starts=30), strict=True):
            assert (wrapped.solution, wrapped.scrambled) == (plain.solution, plain.scrambled)


def shown_by(env, steps=4):
    seen = []

    def policy(observation, mask):
        seen.append((observation, mask))
        return mask.argmax()

    evaluate(policy, "2-2", env=env)
    return seen[:steps]


def test_wrappers_that_keep_state_show_what_they_really_show():
    timed = shown_by(wrappers.TimeAwareObservation(make(max_episode_steps=2)))
    assert [observation[-1] for observation, _ in timed] == [0, 1, 2, 3]

    plain, delayed = shown_by(make()), shown_by(wrappers.DelayObservation(make(), 1))
    assert not delayed[0][0].any()
    assert all((late[0] == now[0]).all() for late, now in zip(delayed[1:], plain, strict=False))

    inner = make()
    closure = wrappers.TransformObservation(
        inner, lambda o: np.append(o, inner.unwrapped.action_masks()), None
    )
    for env in (AppendMask(make()), closure):
        seen = shown_by(env)
        assert all((observation[-4:] == mask).all() for observation, mask in seen)
        assert len({mask.tobytes() for _, mask in seen}) > 1


class SlidesInInfo(gymnasium.Wrapper):
    def reset(self, **options):
        observation, info = self.env.reset(**options)
        return observation, info | {"action_mask": info["action_mask"] * [0, 1, 1, 0]}


def slides(env):
    return env.unwrapped.action_masks() & [False, True, True, False]


def test_the_users_own_mask_is_the_one_given():
    for env in (ActionMasker(make(), slides), SlidesInInfo(make())):
        assert shown_by(env)[0][1].tolist() == [False, True, True, False]
    with pytest.raises(PegsError, match="make them agree"):
        shown_by(ActionMasker(SlidesInInfo(make()), lambda _: [True, False, False, False]))

    model = MaskablePPO("MlpPolicy", ActionMasker(make(), slides), seed=0)
    (result,) = evaluate(model, "2-2", starts="all")
    assert result.scrambled.solved_rate <= 5 / 30  # Slides never pass one peg over another.


def test_actions_are_read_where_they_arrive():
    def mirrored(observation, mask):
        return 3 - good(observation, mask[::-1])

    assert evaluate(mirrored, "3-3", env=Mirror(make("3-3")))[0].moves == 15

    box = spaces.Box(0, 4, (1,))
    continuous = wrappers.TransformAction(make("3-3"), lambda action: int(action[0]), box)
    assert evaluate(lambda o, m: [good(o, m) + 0.5], "3-3", env=continuous)[0].moves == 15

    actions = iter([1, 3, 1])  # Each is taken twice, and is illegal the second time.
    (result,) = evaluate(lambda *_: next(actions), "1-1", env=wrappers.RepeatAction(make(), 2))
    assert (result.moves, result.illegal_actions, result.excess) == (3, 2, 2)


def test_training_starts_and_step_limits_are_replaced():
    class Curriculum(gymnasium.Wrapper):
        def reset(self, *, seed=None, options=None):
            self.unwrapped.max_steps = 2
            return self.env.reset(seed=seed, options={"board": "BBW_W"})

    single = Curriculum(Flip(make(max_episode_steps=3, scramble=1)))
    batch = gymnasium.make_vec(ENV_ID, 2, max_episode_steps=3, max_steps=2, scramble=1, **WINDOW)
    vector = wrappers.vector.TransformObservation(batch, lambda o: 1 - o)
    for env in (single, make_vec_env(lambda: single), vector):
        assert [r.moves for r in evaluate(unflipping, "2-2", env=env)] == [8]


def test_a_wrapper_that_ends_or_stalls_the_episode_is_named():
    class Impatient(gymnasium.Wrapper):
        def step(self, action):
            observation, reward, _, _, info = self.env.step(action)
            return observation, reward, False, True, info

    class Deaf(gymnasium.Wrapper):
        def step(self, action):
            return self.unwrapped.episode_state.observation(), 0, False, False, {}

    assert evaluate(good, "2-2", env=Impatient(make()))[0].failure == "ended by a wrapper"
    assert evaluate(good, "2-2", env=Deaf(make()))[0].failure == "loop"


def as_dict(env):
    space = spaces.Dict(window=env.observation_space, constant=spaces.Box(0, 1, (1,)))
    return wrappers.TransformObservation(
        env, lambda o: {"window": o, "constant": np.ones(1, "f")}, space
    )


def small(size="1-1"):
    return make(size, scramble=3)


MODEL_ENVS = {
    "dict": lambda: DummyVecEnv([lambda: as_dict(small())] * 4),
    "frame stack": lambda: VecFrameStack(DummyVecEnv([small] * 4), 3),
    "normalised": lambda: VecNormalize(SubprocVecEnv([small] * 2, "fork")),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", MODEL_ENVS)
def test_a_model_scores_as_it_plays_and_tracking_changes_no_weight(kind, tmp_path):
    def learned(callback):
        policy = "MultiInputPolicy" if kind == "dict" else "MlpPolicy"
        model = MaskablePPO(policy, MODEL_ENVS[kind](), n_steps=64, n_epochs=4, seed=0)
        return model.learn(1024, callback)

    own = {"env": lambda puzzle: as_dict(small(puzzle))} if kind == "dict" else {}
    callback = TrackerCallback(tmp_path, every=512, held_out=["2-1"], **own)
    model, untracked = learned(callback), learned(None)
    torch.testing.assert_close(model.policy.state_dict(), untracked.policy.state_dict())
    (result,) = evaluate(model, "1-1")
    tracked = callback.tracker.results
    assert [(each.puzzle, each.trained_on) for each in tracked] == [("1-1", True), ("2-1", False)]

    env = model.env
    env.training = False
    env.set_options({"board": "W_B"})
    observations, done, steps = env.reset(), [False], 0
    while not done[0]:
        masks = np.array(env.env_method("action_masks"))
        actions, _ = model.predict(observations, action_masks=masks, deterministic=True)
        observations, _, done, infos = env.step(actions)
        steps += 1
    assert infos[0]["is_success"]
    assert result.moves == tracked[0].moves == steps
    env.close()
    untracked.env.close()


def test_the_env_the_model_and_the_generators_are_left_as_they_were(tmp_path):
    def watched():
        return wrappers.NormalizeObservation(wrappers.StickyAction(small("2-2"), 0.2))

    env = VecNormalize(make_vec_env(watched, 2, seed=0, monitor_dir=tmp_path))
    model = A2C("MlpPolicy", env, seed=0).learn(100)
    model.policy.train()

    def state():
        first = env.envs[0]
        return repr(
            [
                (env.training, env.obs_rms.count, first.get_wrapper_attr("obs_rms").count),
                (first.unwrapped.board, first.np_random.bit_generator.state, first.total_steps),
                [path.read_text() for path in sorted(tmp_path.iterdir())],
                [module.training for module in model.policy.modules()],
                env.action_space.np_random.bit_generator.state,
                (random.getstate(), np.random.get_state()[1].tolist()),
                torch.get_rng_state().tolist(),
            ]
        )

    def noisy(observation, mask):
        random.random(), np.random.random(), torch.rand(1)
        return env.action_space.sample()

    before = state()
    evaluate(model, ["2-2", "3-2"], starts=5)
    evaluate(noisy, env=env, starts=5, seed=3)
    assert state() == before


def test_an_agent_follows_its_envs_statistics():
    env, seen = wrappers.NormalizeObservation(make()), []
    agent = as_agent(lambda observation, mask: seen.append(observation) or mask.argmax(), env=env)
    evaluate(agent, "2-2")
    first, seen[:] = seen[0], []
    env.reset()
    env.step(1)
    evaluate(agent, "2-2")
    env.update_running_mean = False
    assert (seen[0] == env.reset()[0]).all()
    assert (seen[0] != first).any()


def test_each_puzzle_is_played_in_the_sub_env_that_has_it():
    def tagged(size, tag):
        space = spaces.Box(0, 9, (19,))
        return lambda: wrappers.TransformObservation(make(size), lambda o: np.append(o, tag), space)

    for wrap in (lambda env: env, lambda env: VecNormalize(env, norm_obs=False)):
        env, tags = wrap(DummyVecEnv([tagged("2-2", 2), tagged("3-3", 3)])), []
        results = evaluate(
            lambda o, mask, tags=tags: tags.append(o[-1]) or good(o[:-1], mask),
            ["2-2", "3-3"],
            env=env,
        )
        assert [result.trained_on for result in results] == [True, True]
        assert tags == [2] * 8 + [3] * 15


class Locked(Flip):
    def __init__(self, env):
        super().__init__(env)
        self.lock = threading.Lock()


class Sized(gymnasium.Wrapper):
    def __init__(self, env):
        super().__init__(env)
        self.cells = env.unwrapped.puzzle.cells


class Restless(gymnasium.Wrapper):
    def reset(self, **options):
        self.env.reset(**options)
        observation, *_, info = self.env.step(1)
        return observation, info


def test_what_cannot_be_run_is_refused_before_training_with_the_way_out(tmp_path):
    def locked(puzzle="2-2"):
        return Locked(make(puzzle))

    workers = SubprocVecEnv([locked], "fork")
    for env in (locked(), workers):
        with pytest.raises(PegsError, match=r"cannot be copied.*an evaluation env.*a function"):
            Tracker(tmp_path, env=env)
    model = A2C("MlpPolicy", workers)
    with pytest.raises(PegsError, match="cannot be copied"):
        model.learn(100, TrackerCallback(tmp_path))
    assert (model.num_timesteps, list(tmp_path.iterdir())) == (0, [])

    callback = TrackerCallback(tmp_path / "model", env=locked, held_out=[], final_starts=0)
    model.learn(10, callback)
    assert [(each.puzzle, each.trained_on) for each in callback.tracker.results] == [("2-2", True)]
    workers.close()
    with Tracker(tmp_path / "loop", "2-2", env=locked, held_out="9-9", final_starts=0) as run:
        run.log(0, unflipping)
    assert [(each.moves, each.trained_on) for each in run.results] == [(8, True), (99, False)]

    with pytest.raises(PegsError, match=r"built for 2-2.*an evaluation env.*a function"):
        Tracker(tmp_path / "sized", env=Sized(make()), held_out="3-3")
    with pytest.raises(PegsError, match="makes moves during reset"):
        evaluate(good, env=Restless(make()))
    env = flipped()
    with pytest.raises(PegsError, match="a new env at each call"):
        evaluate(good, "2-2", env=lambda _: env)
    with pytest.raises(PegsError, match="made one for 2-2"):
        evaluate(good, "3-3", env=lambda _: flipped())
    with pytest.raises(PegsError, match="must be a jumping-pegs environment"):
        evaluate(good, env=gymnasium.make("FrozenLake-v1"))


@pytest.mark.parametrize("make_env", [make, flipped])
def test_a_policy_that_reads_the_original_env_is_refused(make_env):
    env = make_env()
    with pytest.raises(PegsError, match="reads the original env"):
        evaluate(lambda o, _: good(o, env.unwrapped.action_masks()), env=env)
    with pytest.raises(PegsError, match="reads the original env"):
        evaluate(lambda o, _: good(o, copy.deepcopy(env).unwrapped.action_masks()), env=env)
    assert env.unwrapped.board == "WW_BB"


SCRIPT = """
import gymnasium
from pegs_experiments import evaluate

offset = 0

class Shift(gymnasium.ObservationWrapper):
    def observation(self, observation):
        return observation + offset

make = lambda: Shift(gymnasium.make("jumping_pegs:JumpingPegs-v0", puzzle="1-1"))
evaluate(lambda observation, mask: mask.argmax(), env=make())
offset = 5
print(make().reset()[0].min())
"""


@pytest.mark.slow
def test_copying_leaves_a_scripts_own_classes_alone():
    assert python(SCRIPT).strip() == "5.0"


@pytest.mark.slow
def test_a_proof_holds_behind_a_wrapper_only_if_that_keeps_no_state():
    assert prove(as_agent(unflipping, env=flipped)).proved
    stacked = wrappers.FrameStackObservation(make(), 2)
    with pytest.raises(PegsError, match="its env shows more"):
        prove(as_agent(lambda o, mask: good(o[-1], mask), env=stacked))


class Moody(gymnasium.Wrapper):
    """Flips the observations of half the episodes, by a generator of its own."""

    def __init__(self, env):
        super().__init__(env)
        self.rng = np.random.default_rng(0)

    def reset(self, **options):
        self.flips = self.rng.random() < 0.5
        observation, info = self.env.reset(**options)
        return abs(self.flips - observation), info

    def step(self, action):
        observation, *others = self.env.step(action)
        return abs(self.flips - observation), *others


@pytest.mark.parametrize("as_function", [False, True])
def test_episodes_side_by_side_do_not_share_their_noise(as_function):
    env = (lambda puzzle: Moody(make(puzzle))) if as_function else Moody(make())
    (result,) = evaluate(good, "2-2", env=env, starts=["WW_BB"] * 64, batched=True)
    assert 0.3 < result.scrambled.optimal_rate < 0.7


class Choosy(gymnasium.Wrapper):
    def reset(self, **options):
        while True:
            observation, info = self.env.reset(**options)
            if self.unwrapped.board != "W_WBB":
                return observation, info


class SizedAfterReset(gymnasium.Wrapper):
    def __init__(self, env):
        super().__init__(env)
        env.reset()
        self.cells = len(env.unwrapped.board)


def test_further_envs_that_would_be_scored_wrongly_are_refused(tmp_path):
    with pytest.raises(PegsError, match="keeps resetting"):
        evaluate(good, "2-2", env=Choosy(make()), board="W_WBB")
    with pytest.raises(PegsError, match="built for 2-2"):
        evaluate(good, "5-5", env=SizedAfterReset(make()))
    with pytest.raises(PegsError, match="must take one argument"):
        evaluate(good, "2-2", env=lambda: make())
    with pytest.raises(PegsError, match="makes moves during reset"):
        Tracker(tmp_path, "2-2", env=lambda puzzle: Restless(make(puzzle)))
    masker = ActionMasker(make(), slides)
    with pytest.raises(PegsError, match="reads the original env"):
        evaluate(lambda o, _: good(o, masker.action_masks()), env=masker)
    with pytest.raises(PegsError, match="would not pass"), Tracker(tmp_path, env=flipped()) as run:
        run.log(0, as_agent(unflipping, observation="window"))


def test_a_policy_may_draw_from_the_env_but_not_ask_for_its_puzzle():
    env = make()
    env.reset(seed=0)
    before = env.np_random.bit_generator.state

    def policy(observation, mask):
        env.np_random.random()
        return good(observation, mask)

    assert [result.moves for result in evaluate(policy, ["2-2", "3-3"], env=env)] == [8, 15]
    assert env.np_random.bit_generator.state == before
    with pytest.raises(PegsError, match="reads the original env"):
        evaluate(lambda o, mask: env.unwrapped.puzzle and good(o, mask), "3-3", env=env)


def test_a_subclass_of_the_env_counts_as_a_wrapper():
    class Mirrored(JumpingPegsEnv):
        pass

    def wrappers(env):
        return Hyperparameters(A2C("MlpPolicy", env)).values["wrappers"]

    assert wrappers(JumpingPegsEnv("1-1")) == []
    assert wrappers(Mirrored("1-1")) == ["Mirrored"]
