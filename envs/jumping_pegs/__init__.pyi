"""The public names. `__init__.py` reads this file, and imports each when it is first used."""

from .drawing import solution_gif as solution_gif
from .drawing import solution_picture as solution_picture
from .env.goals import GoalConditioned as GoalConditioned
from .env.observations import Encoder as Encoder
from .env.single import JumpingPegsEnv as JumpingPegsEnv
from .env.text import TextPlay as TextPlay
from .errors import PegsError as PegsError
from .errors import TooLargeError as TooLargeError
from .exact.crossings.rows import best_known as best_known
from .exact.distances import Distances as Distances
from .exact.formulas import formula as formula
from .exact.formulas import paper_a as paper_a
from .exact.formulas import paper_b as paper_b
from .exact.labelling import Dataset as Dataset
from .exact.labelling import dataset as dataset
from .exact.mdp.model import MDP as MDP
from .exact.solver import Solution as Solution
from .exact.solver import solve as solve
from .puzzle.definition import Puzzle as Puzzle
from .puzzle.family import Family as Family
from .puzzle.loading import load_puzzle as load_puzzle
from .puzzle.lookahead import successors as successors
from .puzzle.rules import boards_along as boards_along
