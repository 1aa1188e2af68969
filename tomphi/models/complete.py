"""Continue plain texts with the likeliest token at each step."""

from collections.abc import Sequence
from typing import Any

from tomphi.models.batches import run_batches
from tomphi.models.catalog import check_length
from tomphi.models.decoder import Decoder


def continuations(
    decoder: Decoder, prompts: Sequence[list[int]], tokens: int, **settings: Any
) -> list[list[int]]:
    """What transformers generates after each prompt, under some of its `GenerationConfig`.

    Each prompt goes alone: some models ignore the mask that hides padding, or mix their rows.
    """
    import torch
    import transformers

    config = transformers.GenerationConfig(
        max_new_tokens=tokens,
        num_beams=1,
        repetition_penalty=1.0,  # named, or the model's own defaults would fill them in
        no_repeat_ngram_size=0,
        pad_token_id=decoder.start_token,
        use_cache=decoder.batches(max(map(len, prompts)) + tokens),
        **settings,
    )

    def work(batch: Sequence[list[int]]) -> list[list[int]]:
        ids = torch.tensor(batch, device=decoder.device)
        mask = torch.ones_like(ids)
        out = decoder.network.generate(ids, attention_mask=mask, generation_config=config)
        return list(out[:, ids.shape[1] :].tolist())

    return list(run_batches(work, [[prompt] for prompt in prompts]))


def complete(decoder: Decoder, prompts: Sequence[str], tokens: int, place: str) -> list[str]:
    """At most `tokens` more tokens for each prompt, which follows exactly one start token."""
    rows = [[decoder.start_token, *decoder.tokens(prompt)] for prompt in prompts]
    check_length(decoder.info, max(map(len, rows)) + tokens, place)
    end = decoder.tokenizer.eos_token_id
    found = continuations(decoder, rows, tokens, do_sample=False, eos_token_id=end)
    return list(decoder.tokenizer.batch_decode(found, skip_special_tokens=True))
