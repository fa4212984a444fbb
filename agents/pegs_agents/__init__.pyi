"""The public names. `__init__.py` reads this file, and imports each when it is first used."""

from .adapters import as_agent as as_agent
from .agent import Agent as Agent
from .agent import Estimator as Estimator
from .agent import ObservingAgent as ObservingAgent
from .algorithm import Algorithm as Algorithm
from .algorithm import Learner as Learner
from .settings import EnvSettings as EnvSettings
from .settings import Settings as Settings
from .values import Values as Values
