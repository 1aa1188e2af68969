"""Log-probabilities in the plainest way, for tests to compare with."""

import torch


def plain_log_probability(network, tokenizer, context, continuation):
    """The reference: one text at a time, with no cache, no batch and no padding."""
    start = tokenizer.bos_token_id if tokenizer.bos_token_id is not None else tokenizer.eos_token_id
    before = [start, *tokenizer(context, add_special_tokens=False)["input_ids"]]
    after = tokenizer(continuation, add_special_tokens=False)["input_ids"]
    with torch.inference_mode():
        logits = network(torch.tensor([before + after]), use_cache=False).logits[0]
    steps = logits[len(before) - 1 : -1].double().log_softmax(-1)
    return float(steps[range(len(after)), after].sum())
