"""Choose the torch device."""

import warnings

import torch

from jumping_pegs.errors import PegsError, quoted


def find_device(name: str) -> torch.device:
    """The device of that name, proven to work. `auto` is CUDA if there is one, else the CPU."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        with warnings.catch_warnings(action="ignore"):
            device = torch.device(name)
            torch.ones(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError):
        raise PegsError(f"device {quoted(name)} is not available here; try cpu") from None
    return device


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies bfloat16 matrices natively. Emulation is very slow."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
