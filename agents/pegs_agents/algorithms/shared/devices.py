"""Choose the torch device."""

import warnings

import torch

from jumping_pegs.errors import PegsError, quoted
from jumping_pegs.utils.memory import require_memory

_BFLOAT16_CPU_FEATURES = ("avx512_bf16", "amx_bf16", "bf16")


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
    """Refuse `what` unless `needed` bytes are free: on the GPU for CUDA, else in main memory."""
    if device.type == "cuda":
        free, _total = torch.cuda.mem_get_info(device)
        require_memory(what, needed, free)
    else:
        require_memory(what, needed)


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies bfloat16 matrices natively. Emulation is very slow."""
    if device.type == "cuda":
        with torch.cuda.device(device):
            return torch.cuda.is_bf16_supported(including_emulation=False)
    if device.type != "cpu":
        return False

    if hasattr(torch.cpu, "get_capabilities"):
        features = torch.cpu.get_capabilities()
        if any(features.get(name) for name in _BFLOAT16_CPU_FEATURES):
            return True
    # Older versions of torch have only this private check, which covers x86 alone.
    if hasattr(torch.cpu, "_is_avx512_bf16_supported"):
        return torch.cpu._is_avx512_bf16_supported()
    return False
