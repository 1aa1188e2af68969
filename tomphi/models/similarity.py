"""A learned measure of how alike two texts are: BLEURT's score, or an embedding cosine."""

from collections.abc import Sequence

from tomphi.errors import InputError
from tomphi.models.batches import whole_float32
from tomphi.models.catalog import ModelInfo, fetch
from tomphi.models.embed import Encoder
from tomphi.models.folders import read_config
from tomphi.models.loading import keep, load_encoder, require_libraries


class Similarity:
    """A model with a one-number head, as BLEURT has, reads the pair; any other embeds each text."""

    def __init__(self, model: ModelInfo) -> None:
        require_libraries(model)
        self._model = model
        config = read_config(fetch(model) / "config.json")
        self._encoder: Encoder | None = None
        if "ForSequenceClassification" in " ".join(config.get("architectures") or []):
            self._tokenizer, self._network = load_encoder(
                model, "AutoModelForSequenceClassification"
            )
            if (outputs := self._network.config.num_labels) != 1:
                raise InputError(
                    f"model {model.label!r} cannot measure similarity: "
                    f"it has {outputs} outputs, not one"
                )
            self.kind = "score"
        else:
            self._encoder = Encoder(model)
            self.kind = "cosine"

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
        with torch.inference_mode(), whole_float32():
            return list(self._network(**pairs).logits[:, 0].tolist())


def load_similarity(model: ModelInfo) -> Similarity:
    return keep((model, Similarity), lambda: Similarity(model))
