"""Paraphrases from an instruction model on this machine."""

from collections.abc import Iterator, Sequence
from typing import Any

from tomphi.models.catalog import describe
from tomphi.models.generate import require_chat_template, sample_replies
from tomphi.models.loading import load_model
from tomphi.settings.models import ModelSpec
from tomphi.studies.phi.corpus.augment.prompt import chat_for


class LocalModel:
    batch_size = 32

    def __init__(
        self, model: ModelSpec | str, temperature: float = 0.8, device: str = "auto"
    ) -> None:
        model = ModelSpec.model_validate(model)
        self.info, self.temperature, self.device = describe(model), temperature, device
        self.name = self.info.author
        self._memo: dict[tuple[int, ...], Any] = {}

    def replies(self, originals: Sequence[str], seed: int) -> Iterator[str | None]:
        decoder = load_model(self.info, head=True, device=self.device)
        require_chat_template(decoder)
        room = 2 * max(len(decoder.tokens(original)) for original in originals) + 12
        chats = [chat_for(original) for original in originals]
        yield from sample_replies(decoder, chats, room, self.temperature, seed, self._memo)
