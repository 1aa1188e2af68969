"""Choose between CPU and GPU, and say why a GPU that is there cannot be used."""

import ctypes
import logging
import os
import warnings
from functools import cache

from tomphi.errors import InputError, RunError

OTHER_BUILD = "`tomphi image extract --cuda {}`"
_warn_once = cache(logging.getLogger("tomphi").warning)


def _driver() -> tuple[int, int]:
    """The newest CUDA that NVIDIA's driver runs, as 12060 for 12.6, and its GPUs; or zeros."""
    version, count = ctypes.c_int(), ctypes.c_int()
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return 0, 0
    driver.cuDriverGetVersion(ctypes.byref(version))
    if driver.cuInit(0) == 0:
        driver.cuDeviceGetCount(ctypes.byref(count))
    return version.value, count.value


def gpu_offered() -> bool:
    """Whether this process was given a GPU, usable or not."""
    import torch

    named = os.environ.get("CUDA_VISIBLE_DEVICES", "") not in ("", "-1", "NoDevFiles")
    return named or torch.cuda.device_count() > 0 or _driver()[1] > 0


def _unseen() -> str:
    import torch

    runs = _driver()[0]
    if not torch.version.cuda:
        return "this torch is not a CUDA build"
    if not runs:
        return "NVIDIA's driver is not there: check the job's GPU request; an image needs --nv"
    if runs // 1000 < int(torch.version.cuda.split(".")[0]):
        remedy = f"build with {OTHER_BUILD.format(12.6)}" if runs >= 12000 else "it is too old"
        return (
            f"the driver runs CUDA {runs // 1000}.{runs % 1000 // 10} at most, and this torch "
            f"needs {torch.version.cuda}; {remedy}"
        )
    return "check the job's GPU request"


def gpu_fault() -> str | None:
    """Why torch cannot compute on the visible GPUs, or None if it can."""
    import torch

    with warnings.catch_warnings(action="ignore"):  # torch's own account names no remedy
        if not torch.cuda.is_available():
            visible = os.environ.get("CUDA_VISIBLE_DEVICES", "(not set)")
            return (
                f"torch {torch.__version__} sees none with CUDA_VISIBLE_DEVICES={visible}; "
                + _unseen()
            )
        for index in range(torch.cuda.device_count()):
            try:
                (torch.ones(1, device=f"cuda:{index}") + 1).item()
            except RuntimeError as error:
                cause = str(error).strip().split("\n")[0]
                if "no kernel image" not in cause:
                    return f"GPU {index} fails: {cause}"
                old = torch.cuda.get_device_capability(index) < (7, 5)
                return (
                    f"torch {torch.__version__} has no code for the "
                    f"{torch.cuda.get_device_name(index)}; "
                    f"build with {OTHER_BUILD.format(12.6 if old else 13.0)}"
                )
    return None


def pick_device(device: str) -> str:
    """Resolve "auto". Asking for "cuda" where there is none is an error, never a fallback."""
    if device not in ("auto", "cpu", "cuda"):
        raise InputError(f"device must be auto, cpu or cuda, not {device!r}")
    if device == "cpu":
        return "cpu"
    if (fault := gpu_fault()) is None:
        return "cuda"
    if device == "cuda":
        raise RunError(f"a GPU was asked for, and {fault}")
    if gpu_offered():
        _warn_once(f"Warning: there is a GPU, but models will run on the CPU: {fault}")
    return "cpu"


def gpu_count() -> int:
    import torch

    return int(torch.cuda.device_count()) if torch.cuda.is_available() else 0
