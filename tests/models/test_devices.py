"""There is no GPU here: the driver is a small library with NVIDIA's names, and torch is patched."""

import ctypes
import subprocess

import pytest
import torch

from tomphi.errors import RunError
from tomphi.models import devices, selftest

DRIVER = """
int cuInit(unsigned flags) { return 0; }
int cuDriverGetVersion(int *version) { *version = 12040; return 0; }
int cuDeviceGetCount(int *count) { *count = 1; return 0; }
"""
pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")


def test_a_driver_that_is_too_old(tmp_path, monkeypatch, caplog):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    assert not devices.gpu_offered() and "driver is not there" in devices.gpu_fault()
    build = ["cc", "-shared", "-x", "c", "-", "-o", tmp_path / "libcuda.so.1"]
    subprocess.run(build, input=DRIVER, text=True, check=True)
    open_library = ctypes.CDLL
    monkeypatch.setattr(ctypes, "CDLL", lambda name: open_library(tmp_path / name))
    message = "runs CUDA 12.4 at most, and this torch needs 13.0; build with `tomphi image extract"
    assert devices.gpu_offered()
    with pytest.raises(RunError, match=message):
        devices.pick_device("cuda")
    assert devices.pick_device("auto") == "cpu" and message in caplog.text
    ((holds, claim),) = selftest.checks("cuda")
    assert not holds and message in claim


def test_a_gpu_for_which_torch_has_no_code(monkeypatch):
    def no_code(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    answers = {"is_available": True, "device_count": 1, "get_device_capability": (7, 0)}
    for name, answer in (answers | {"get_device_name": "Tesla V100"}).items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, answer=answer: answer)
    monkeypatch.setattr(torch, "ones", no_code)
    with pytest.raises(RunError, match=r"no code for the Tesla V100.*--cuda 12\.6"):
        devices.pick_device("cuda")


def test_the_self_test_notices_wrong_quantised_products(monkeypatch):
    from tomphi.models import quantize

    monkeypatch.setattr(
        quantize._Unpack, "forward", lambda _, one: -quantize._unpacked(one, _.dtype)
    )
    assert [holds for holds, _ in selftest.checks("cpu")] == [True] * 4 + [False]
