"""Sentence embeddings from a BERT-like encoder, for comparing meanings."""

from collections.abc import Sequence

import numpy as np

from tomphi.errors import InputError
from tomphi.models.batches import whole_float32
from tomphi.models.catalog import ModelInfo, describe
from tomphi.models.loading import load_encoder
from tomphi.settings.models import ModelSpec

BATCH = 64
WINDOW_TOKENS = 256


class Encoder:
    """The mean of a text's last hidden states, at unit length: a dot product is a cosine."""

    def __init__(self, model: ModelSpec | ModelInfo) -> None:
        self.info = model if isinstance(model, ModelInfo) else describe(model)
        self.tokenizer, self.network = load_encoder(self.info, "AutoModel")
        if self.tokenizer.pad_token is None or not self.tokenizer.is_fast:
            raise InputError(f"model {self.info.label!r} is not a sentence encoder")

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """One row a text. A long text is read in windows, so that none of it is cut off."""
        import torch

        sums = np.zeros((len(texts), self.info.width))
        order = np.argsort([len(text) for text in texts], kind="stable")
        for start in range(0, len(texts), BATCH):
            rows = order[start : start + BATCH]
            batch = self.tokenizer(
                [texts[row] for row in rows],
                padding=True,
                truncation=True,
                max_length=min(WINDOW_TOKENS, self.info.context or WINDOW_TOKENS),
                return_overflowing_tokens=True,
                return_tensors="pt",
            )
            owners = rows[batch.pop("overflow_to_sample_mapping").numpy()]
            with torch.inference_mode(), whole_float32():
                states = self.network(**batch).last_hidden_state
            totals = (states * batch["attention_mask"][..., None]).sum(dim=1)
            np.add.at(sums, owners, totals.double().numpy())
        return sums / np.linalg.norm(sums, axis=1, keepdims=True)
