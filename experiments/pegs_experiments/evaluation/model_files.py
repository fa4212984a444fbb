"""Load the `.zip` file of a Stable-Baselines3 model."""

from pathlib import Path
from typing import Any

from jumping_pegs.errors import PegsError, one_line
from jumping_pegs.utils.files import user_path
from pegs_agents.algorithms import find_sb3_class
from pegs_agents.randomness import fork_rng


def names_model_file(agent: object) -> bool:
    if not isinstance(agent, str | Path):
        return False
    path = user_path(agent)
    return path.suffix.lower() == ".zip" and not path.is_dir()


def load_model(file: str | Path, algo: object, device: str = "cpu") -> Any:
    """`algo` names the model's class. Giving it also confirms that the user trusts the file."""
    path = user_path(file)
    if not path.is_file():
        raise PegsError(f"there is no file {file}")
    if algo is None:
        raise PegsError(
            f"loading {file} runs the pickled code in it; if you trust it, name its class with "
            "--algo, such as --algo PPO"
        )

    model_class = find_sb3_class(algo)
    from pegs_agents.algorithms.shared.devices import find_device  # Loads torch.

    torch_device = find_device(device)
    try:
        with fork_rng():  # Loading seeds the global generators.
            model = model_class.load(path, device=torch_device)
    except Exception as error:  # A damaged file, or one of another class, may raise anything.
        raise PegsError(
            f"{model_class.__name__} cannot load {file}: {one_line(error)}; it is damaged, or of "
            "another class, such as MaskablePPO"
        ) from None

    # PPO would load the file of a MaskablePPO, and then play it without masks.
    if not isinstance(model.policy, tuple(model_class.policy_aliases.values())):
        policy = type(model.policy).__name__
        raise PegsError(f"{file} holds a {policy}, so its class is not {model_class.__name__}")
    return model
