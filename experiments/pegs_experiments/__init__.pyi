"""The public names. `__init__.py` reads this file, and imports each when it is first used."""

from .benchmarking.entry import Entry as Entry
from .benchmarking.harness import benchmark as benchmark
from .diagnosis.harness import diagnose as diagnose
from .diagnosis.results import Diagnosis as Diagnosis
from .evaluation.harness import evaluate as evaluate
from .evaluation.lookup import load_agent as load_agent
from .evaluation.results import Result as Result
from .grading.answer import Grade as Grade
from .grading.answer import check as check
from .grading.reward import answer_reward as answer_reward
from .report.maps import state_map as state_map
from .tables.episodes import load_episodes as load_episodes
from .tables.runs import load_curves as load_curves
from .tables.runs import load_runs as load_runs
from .training.launch import Trained as Trained
from .training.launch import resume as resume
from .training.launch import train as train
from .training.tracker import Tracker as Tracker
