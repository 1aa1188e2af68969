"""Scoring a story's questions, against minicons."""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tomphi.models.loading import Decoder, load_model
from tomphi.models.logprobs import log_probabilities
from tomphi.resources import resource
from tomphi.settings.models import ModelSpec
from tomphi.studies.mindreading.items.battery import OPTIONS, read_battery

MODEL = "HuggingFaceTB/SmolLM2-135M"
PEER = ["minicons==0.3.39", "wonderwords==2.2.0"]
PEER_FOLDER = Path(__file__).parents[2] / ".cache" / "minicons"
PEER_BATCH = 4
TOLERANCE = 1e-3
Scorer = Callable[[str, list[str]], Any]  # a context and options to summed log-probabilities


@cache
def _questions() -> pd.DataFrame:
    """The first story as a narrative, with its questions in both formats."""
    folder = resource("manifests/mindreading")
    rows = read_battery(folder / "stories.csv", folder / "questions.csv").conditions()
    return rows[(rows["story_id"] == "1") & (rows["story_format"] == "narrative")]


def _decoder() -> Decoder:
    return load_model(ModelSpec.model_validate(MODEL), device="cpu")


def _timed(score: Scorer) -> tuple[float, np.ndarray]:
    """Seconds, and PMI(a) - PMI(b) for each question."""
    import torch

    torch.set_num_threads(1)
    rows = _questions()
    options = [text for name in OPTIONS for text in rows[name]]
    score("A warm-up.", options[:1])
    start = time.process_time()
    pmi = np.subtract(score(rows["story_text"].iloc[0], options), score("", options))
    return time.process_time() - start, pmi[: len(rows)] - pmi[len(rows) :]


def _ours() -> tuple[float, np.ndarray]:
    decoder = _decoder()
    return _timed(lambda text, options: log_probabilities(decoder, text, _joined(options))[0])


def _joined(options: list[str]) -> list[str]:
    return ["\n" + option for option in options]


def _row(against: str, score: Scorer) -> dict[str, Any]:
    (ours_s, ours), (baseline_s, baseline) = _ours(), _timed(score)
    gap = float(np.abs(ours - baseline).max())
    if gap > TOLERANCE:
        raise RuntimeError(f"log-odds differ from those of {against} by {gap:.2g}")
    return {
        "what": f"Log-odds of a story's {len(ours)} questions, against {against}",
        "baseline_s": baseline_s,
        "ours_s": ours_s,
        "ratio": baseline_s / ours_s,
        "note": f"{MODEL} in float32; log-odds differ by {gap:.1e} at most",
    }


def _import_peer() -> Any:
    """minicons, from a folder of its own: it runs on the same torch and transformers."""
    if not (PEER_FOLDER / "minicons").is_dir():
        install = ["pip", "install", "--quiet", "--no-deps", "--target", str(PEER_FOLDER), *PEER]
        subprocess.run([sys.executable, "-m", *install], check=True)
    sys.path.append(str(PEER_FOLDER))
    from minicons import scorer

    return scorer


def against_minicons(_: argparse.Namespace) -> dict[str, Any]:
    peer = _import_peer().IncrementalLMScorer(MODEL, "cpu", dtype="float32")

    def score(text: str, options: list[str]) -> list[float]:
        order = sorted(options, key=len)  # so that its batches need little padding
        found: dict[str, float] = {}
        for start in range(0, len(order), PEER_BATCH):
            batch = order[start : start + PEER_BATCH]
            sums = peer.conditional_score(
                [text] * len(batch), batch, "\n", lambda each: each.sum().item(), bos_token=True
            )
            found |= dict(zip(batch, sums, strict=True))
        return [found[option] for option in options]

    return _row(f"{PEER[0].replace('==', ' ')} in batches of {PEER_BATCH}", score)


ROWS = {"scoring": against_minicons}
