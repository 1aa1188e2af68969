import gc
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.runs.small import finished, small  # noqa: F401
from tomphi.collector import collect_seldom

ROOT = Path(__file__).parent.parent
SMOL = "HuggingFaceTB/SmolLM2-135M"
collect_seldom()


def pytest_collection_finish():
    """Each change of model collects garbage, and need not scan the libraries again."""
    gc.freeze()


@pytest.fixture(scope="session")
def need():
    """Skip a test whose tool is missing; in CI, where all are installed, fail it."""

    def check(condition, what):
        if not condition:
            (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {what}")

    return check


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the real data sets")
    return folder


@pytest.fixture(scope="session")
def pyphi_python(need):
    python = os.environ.get("TOMPHI_TEST_PYPHI_PYTHON", sys.executable)
    probe = subprocess.run([python, "-c", "import pyphi, tomphi"], capture_output=True)
    need(probe.returncode == 0, "PyPhi: set TOMPHI_TEST_PYPHI_PYTHON to a Python that has it")
    return python


@pytest.fixture
def chromium_page(need):
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    need(chromium, "Chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        yield browser.new_context(viewport={"width": 1280, "height": 900}).new_page()
        browser.close()


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """The folder of a randomly initialised three-layer Llama with SmolLM2's tokenizer."""
    import torch
    import transformers

    folder = tmp_path_factory.mktemp("models") / "tiny"
    tokenizer = transformers.AutoTokenizer.from_pretrained(SMOL)
    config = transformers.LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=64,
        intermediate_size=128,
        num_hidden_layers=3,
        num_attention_heads=4,
        max_position_embeddings=2048,
        initializer_range=0.2,
        bos_token_id=tokenizer.bos_token_id,
        eos_token_id=tokenizer.eos_token_id,
    )
    torch.manual_seed(0)
    transformers.LlamaForCausalLM(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder
