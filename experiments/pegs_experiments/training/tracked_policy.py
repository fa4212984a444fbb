"""What a tracker knows of its policy: where it plays, and what it has trained on."""

import copy
from collections.abc import Sequence
from typing import Any

from jumping_pegs.errors import PegsError, one_line
from jumping_pegs.puzzle import Puzzle
from pegs_agents.adapters import as_agent, puzzles_of_model, require_same_observation
from pegs_agents.agent import Agent, ObservingAgent, training_puzzles
from pegs_agents.training_history import record_training, recorded_training
from pegs_agents.user_agents import ModelAgent, is_model
from pegs_agents.user_envs.factory import CopyFactory, EnvFactory
from pegs_experiments.evaluation.final_scores import (
    EvaluationResults,
    puzzles_to_keep,
    sample_sizes,
)
from pegs_experiments.evaluation.harness import tabulate
from pegs_experiments.evaluation.scoring import play_once, play_suite
from pegs_experiments.evaluation.suite import Suite, require_readable

_SLOW_STARTS = 100
"""The most shuffled boards of a default held-out puzzle, if episodes cannot use the fast path."""


class TrackedPolicy:
    """Turns whatever is logged into an agent, and scores the last one at the end.

    Args:
        env_factory: where a function or a model plays.
        puzzles: the training puzzles.
        family: their template, whose larger members are the default held-out puzzles.
        held_out: the further puzzles to score at the end, if the user named them.
        batched: whether a function that is logged takes a batch.
        options: the env's arguments, if the user gave those and no env. A model then plays in
            its own env, which must show the same.
    """

    def __init__(
        self,
        env_factory: EnvFactory,
        puzzles: Sequence[Puzzle],
        family: str | None,
        held_out: list[Puzzle] | None,
        batched: bool,
        options: dict[str, Any] | None,
    ) -> None:
        self.env_factory = env_factory
        self.puzzles = list(dict.fromkeys(puzzles))
        self.family = family
        self.other_puzzles: list[Puzzle] = []
        """Puzzles that the policy has trained on, and that the curves do not follow."""
        self.latest: Any = None
        """The last policy that was logged, as the user gave it."""
        self._held_out = held_out
        self._batched = batched
        self._env_was_given = options is None
        self._options = options or {}
        self._in_models_env = False

        for puzzle in [*self.puzzles, *(held_out or ())]:
            if self._needs_own_size(puzzle):
                continue
            if why := env_factory.why_unreadable(puzzle):
                raise PegsError(f"that env cannot be scored on {puzzle}: {why}")

    def take(self, policy: Any) -> Agent:
        """Make a policy that is being logged the latest one, and return its agent."""
        is_wrapped_model = isinstance(policy, ModelAgent)
        learner = policy.policy if is_wrapped_model else policy
        models_puzzles = puzzles_of_model(learner)
        if models_puzzles and not is_wrapped_model:
            self._follow_model(policy.env, models_puzzles)

        agent = self._agent(policy)
        require_readable(agent, self.puzzles)
        if self.latest is None:
            self._try_held_out(policy)

        if isinstance(learner, Agent) or is_model(learner):
            record_training(learner, [*self.puzzles, *models_puzzles])
        known = dict.fromkeys([*self.other_puzzles, *recorded_training(learner)])
        self.other_puzzles = [puzzle for puzzle in known if puzzle not in self.puzzles]
        self.latest = policy
        return agent

    def final_scores(self, starts: int) -> EvaluationResults:
        """Score the latest policy on its training puzzles and the held-out ones."""
        agent = self._agent(self.latest)
        declared = self._with_training_declared(agent)
        if self._held_out is None:
            puzzles = puzzles_to_keep(declared, self.puzzles)
        else:
            puzzles = list(dict.fromkeys(self.puzzles + self._held_out))
        start_counts = self._start_counts(agent, puzzles, starts)

        too_large = [puzzle for puzzle in puzzles if self._needs_own_size(puzzle)]
        fitting = [puzzle for puzzle in puzzles if puzzle not in too_large]

        evaluation = EvaluationResults()
        suite = Suite.of(declared, fitting, start_counts)
        evaluation.add(tabulate(play_suite(agent, suite), suite))
        for puzzle in too_large:
            resized_agent = self._agent_for(self.latest, puzzle, agent)
            suite = Suite.of(declared, [puzzle], start_counts)
            evaluation.add(tabulate(play_suite(resized_agent, suite), suite))
        return evaluation

    def repeats_its_episode(self) -> bool:
        """Whether the latest policy plays the first training puzzle alike under two seeds."""
        agent = self._agent(self.latest)
        puzzle = self.puzzles[0]
        return play_once(agent, puzzle, seed=0) == play_once(agent, puzzle, seed=1)

    def _start_counts(self, agent: Agent, puzzles: list[Puzzle], starts: int) -> dict[Puzzle, int]:
        """How many shuffled boards to play at the end, for each puzzle that gets any."""
        counts = sample_sizes(puzzles, starts)
        if self._held_out is None:
            for puzzle in counts.keys() - set(self.puzzles):
                if agent.stateful or agent._has_wrappers(puzzle):
                    counts[puzzle] = min(counts[puzzle], _SLOW_STARTS)
        return counts

    def _follow_model(self, models_env: Any, puzzles: list[Puzzle]) -> None:
        """Play in a model's own env, also after `set_env`, unless another env was given."""
        if isinstance(self.env_factory, CopyFactory) and self.env_factory.env is models_env:
            self._in_models_env = True
            return
        if self._env_was_given and not self._in_models_env:
            return

        env_factory = CopyFactory(models_env)
        if self._env_was_given:
            self.puzzles = list(dict.fromkeys(self.puzzles + puzzles))
        else:
            observation = self._options.get("observation")
            radius = self._options.get("radius")
            require_same_observation(
                env_factory.task.encoder, observation, radius, "the model's env"
            )
        self.env_factory = env_factory

    def _agent(self, policy: Any) -> Agent:
        if isinstance(policy, ObservingAgent):
            self._require_no_wrapper_skipped(policy)
        if isinstance(policy, Agent):
            return as_agent(policy)
        return as_agent(
            policy, env=self.env_factory, trained_on=self.puzzles, batched=self._batched
        )

    def _require_no_wrapper_skipped(self, agent: ObservingAgent) -> None:
        """Refuse an agent that makes its own observations, if the env has wrappers that matter."""
        puzzle = self.puzzles[0]
        if not agent._has_wrappers(puzzle) and not self.env_factory.description(puzzle).plain:
            raise PegsError(
                "that agent has its own observations, and would not pass through the env's "
                "wrappers; log the function or the model itself"
            )

    def _needs_own_size(self, puzzle: Puzzle) -> bool:
        """Whether the env has no wrappers and cannot show this puzzle.

        The policy can then be shown the same kind of observation, at the puzzle's own size.
        """
        if (
            not isinstance(self.env_factory, CopyFactory)
            or not self.env_factory.description(puzzle).plain
        ):
            return False
        if self.env_factory.task.encoder.is_index:  # Another puzzle's numbers mean other boards.
            return False
        return self.env_factory.why_unreadable(puzzle) is not None

    def _agent_for(self, policy: Any, puzzle: Puzzle, usual: Agent) -> Agent:
        """The `usual` agent or, if the puzzle needs its own size, one that is tied to no env."""
        if isinstance(policy, Agent) or not self._needs_own_size(puzzle):
            return usual
        encoder = self.env_factory.description(puzzle).task_for(puzzle).encoder
        return as_agent(
            policy, observation=encoder.kind, radius=encoder.radius, batched=self._batched
        )

    def _try_held_out(self, policy: Any) -> None:
        """Refuse now, and not after training, a named puzzle that the policy cannot play."""
        usual = self._agent(policy)
        for puzzle in self._held_out or ():
            agent = self._agent_for(policy, puzzle, usual)
            require_readable(agent, [puzzle])
            if not self._needs_own_size(puzzle):
                continue
            try:
                play_once(agent, puzzle)
            except Exception as error:
                raise PegsError(
                    f"this policy cannot play {puzzle}, whose observation has another shape "
                    f"({one_line(error)}); leave it out of held_out"
                ) from error

    def _with_training_declared(self, agent: Agent) -> Agent:
        """A copy of the agent that says what it trained on. The user's object is not changed."""
        declared = copy.copy(agent)
        declared.trained_on = list(dict.fromkeys(training_puzzles(agent) + self.puzzles))
        declared.trained_before = [*agent.trained_before, *self.other_puzzles]
        declared.family = agent.family or self.family
        return declared
