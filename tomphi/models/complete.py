"""Continue plain texts with the likeliest token at each step."""

from collections.abc import Sequence

from tomphi.models.batches import run_batches
from tomphi.models.catalog import check_length
from tomphi.models.loading import Decoder


def complete(decoder: Decoder, prompts: Sequence[str], tokens: int, place: str) -> list[str]:
    """At most `tokens` more tokens for each prompt, which follows exactly one start token."""
    import torch
    import transformers

    rows = [[decoder.start_token, *decoder.tokens(prompt)] for prompt in prompts]
    check_length(decoder.info, max(map(len, rows)) + tokens, place)
    greedy = transformers.GenerationConfig(
        max_new_tokens=tokens,
        do_sample=False,
        num_beams=1,
        repetition_penalty=1.0,  # named, or the model's own defaults would fill them in
        no_repeat_ngram_size=0,
        eos_token_id=decoder.tokenizer.eos_token_id,
        pad_token_id=decoder.start_token,
    )

    def work(batch: Sequence[list[int]]) -> list[str]:
        width = max(map(len, batch))
        padded = [[decoder.start_token] * (width - len(row)) + row for row in batch]
        ids = torch.tensor(padded, device=decoder.device)
        mask = ids.new_tensor([[0] * (width - len(row)) + [1] * len(row) for row in batch])
        out = decoder.network.generate(ids, attention_mask=mask, generation_config=greedy)
        return list(decoder.tokenizer.batch_decode(out[:, width:], skip_special_tokens=True))

    return list(run_batches(work, [rows]))
