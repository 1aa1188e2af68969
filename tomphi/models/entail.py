"""Whether one text follows from another, by a natural-language-inference classifier."""

from collections.abc import Sequence

import numpy as np

from tomphi.errors import InputError
from tomphi.models.batches import whole_float32
from tomphi.models.catalog import describe, fetch
from tomphi.models.folders import read_config
from tomphi.models.loading import load_encoder, require_libraries
from tomphi.settings.models import ModelSpec

BATCH = 16
DEFAULT_CONTEXT = 512


class Entailment:
    def __init__(self, model: ModelSpec, device: str = "auto") -> None:
        info = describe(model)
        require_libraries(info)
        labels = read_config(fetch(info) / "config.json").get("id2label") or {}
        classes = {name.lower(): int(index) for index, name in labels.items()}
        if "entailment" not in classes:
            raise InputError(f"model {info.label!r} has no class 'entailment'; use an NLI model")
        self.tokenizer, self.network = load_encoder(
            info, "AutoModelForSequenceClassification", device
        )
        self.index = classes["entailment"]
        self.context = min(info.context or DEFAULT_CONTEXT, self.tokenizer.model_max_length)

    def probabilities(self, pairs: Sequence[tuple[str, str]]) -> np.ndarray:
        """That each pair's second text follows from its first; NaN past the model's context."""
        import torch

        encoded = [self.tokenizer(first, second, verbose=False) for first, second in pairs]
        lengths = [len(one["input_ids"]) for one in encoded]
        order = [row for row in np.argsort(lengths, kind="stable") if lengths[row] <= self.context]
        found = np.full(len(pairs), np.nan)
        for start in range(0, len(order), BATCH):
            rows = order[start : start + BATCH]
            batch = self.tokenizer.pad([encoded[row] for row in rows], return_tensors="pt")
            with torch.inference_mode(), whole_float32():
                logits = self.network(**batch.to(self.network.device)).logits
            found[rows] = logits.float().softmax(dim=1)[:, self.index].cpu().numpy()
        return found
