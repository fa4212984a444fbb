"""Choose the torch device."""

import warnings

import torch

from jumping_pegs.errors import PegsError, quoted
from jumping_pegs.utils.memory import require_memory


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


def require_device_memory(device: torch.device, what: str, needed: int) -> None:
    require_memory(
        what, needed, torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else None
    )


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies bfloat16 matrices natively. Emulation is very slow."""
    if device.type == "cuda":
        with torch.cuda.device(device):
            return torch.cuda.is_bf16_supported(including_emulation=False)
    # Before it had a public way to ask, torch had a private one for x86 alone.
    features: dict[str, bool] = getattr(torch.cpu, "get_capabilities", dict)()
    older = getattr(torch.cpu, "_is_avx512_bf16_supported", bool)
    native = any(features.get(name) for name in ("avx512_bf16", "amx_bf16", "bf16")) or older()
    return device.type == "cpu" and native
