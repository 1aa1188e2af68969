"""A learned measure of how alike two texts are: BLEURT's score, or an embedding cosine."""

import json
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from tomphi.errors import InputError
from tomphi.models.catalog import ModelInfo, fetch
from tomphi.models.embed import Encoder
from tomphi.models.loading import require_libraries


class Similarity:
    """A model with a one-number head, as BLEURT has, reads the pair; any other embeds each text."""

    def __init__(self, model: ModelInfo) -> None:
        require_libraries(model)
        self._model, folder = model, fetch(model)
        config = json.loads((folder / "config.json").read_text(encoding="utf-8-sig"))
        self._encoder: Encoder | None = None
        if "ForSequenceClassification" in " ".join(config.get("architectures") or []):
            self._tokenizer, self._network = self._load_scorer(folder)
            self.kind = "score"
        else:
            self._encoder = Encoder(model)
            self.kind = "cosine"

    def _load_scorer(self, folder: Any) -> tuple[Any, Any]:
        import transformers

        refusal = f"model {self._model.label!r} cannot measure similarity"
        transformers.logging.disable_progress_bar()
        try:
            tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
            network, report = transformers.AutoModelForSequenceClassification.from_pretrained(
                folder, output_loading_info=True
            )
        except Exception as error:  # transformers and its back ends raise many kinds
            raise InputError(f"{refusal}: {str(error).strip().splitlines()[0]}") from error
        if report["missing_keys"]:
            raise InputError(f"{refusal}: its files lack {min(report['missing_keys'])}")
        if network.config.num_labels != 1:
            raise InputError(f"{refusal}: it has {network.config.num_labels} outputs, not one")
        return tokenizer, network.eval()

    def __call__(self, reference: str, candidates: Sequence[str]) -> list[float]:
        import torch

        torch.set_num_threads(1)  # sums then run in one order on any number of cores
        if self._encoder:
            wanted, *given = self._encoder.embed([reference, *candidates])
            return [float(wanted @ vector) for vector in given]
        pairs = self._tokenizer(
            [reference] * len(candidates),
            list(candidates),
            padding=True,
            truncation=True,
            max_length=min(self._model.context or 512, self._tokenizer.model_max_length),
            return_tensors="pt",
        )
        with torch.inference_mode():
            return list(self._network(**pairs).logits[:, 0].tolist())


@lru_cache(maxsize=1)
def load_similarity(model: ModelInfo) -> Similarity:
    return Similarity(model)
