"""The self-test of each image: `apptainer test phi.sif`, `apptainer test --nv extract.sif`."""

import importlib.util
import sys
import tempfile

import numpy as np


def check(holds: bool, claim: str) -> None:
    print(f"{'ok' if holds else 'FAILED'}: {claim}", flush=True)
    if not holds:
        sys.exit(1)


def phi() -> None:
    from numba.core import event

    import tomphi.cli.shards
    import tomphi.report.phi
    import tomphi.runs.phi.merge
    import tomphi.runs.phi.samples  # noqa: F401
    from tomphi import iit
    from tomphi.compile import compile_all
    from tomphi.iit.limits import agree

    check(importlib.util.find_spec("torch") is None, "there is no torch")

    class Compilations(event.Listener):
        def on_start(self, started: event.Event) -> None:
            check(False, f"every kernel is compiled; {started.data['dispatcher']} is not")

        def on_end(self, ended: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", Compilations()):
        compile_all()
    print("ok: every kernel is compiled")
    tpm = np.random.default_rng(0).random((4, 2))
    for version in ("3.0", "4.0"):
        ours, theirs = (iit.phi(tpm, version, engine=name).phi for name in ("native", "pyphi"))
        check(ours.any() and agree(version, ours, theirs).all(), f"IIT {version} agrees with PyPhi")


def _save_small_model(folder: str) -> None:
    import tokenizers
    import torch
    import transformers

    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({"<s>": 0}, unk_token="<s>"))
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words, bos_token="<s>")
    tokenizer.save_pretrained(folder)
    transformers.logging.disable_progress_bar()
    torch.manual_seed(0)
    config = transformers.LlamaConfig(
        vocab_size=64,
        hidden_size=128,
        intermediate_size=256,
        num_hidden_layers=4,
        num_attention_heads=4,
    )
    transformers.LlamaForCausalLM(config).save_pretrained(folder)


def extract() -> None:
    import torch

    import tomphi.cli.shards
    import tomphi.runs.phi.extract  # noqa: F401
    from tomphi.models.hidden import hidden_states
    from tomphi.models.loading import load_model
    from tomphi.study.models import ModelSpec

    def states(folder: str, quantization: str | None, device: str) -> np.ndarray:
        spec = ModelSpec(name=folder, label="test", quantization=quantization)
        decoder = load_model(spec, head=False, device=device)
        return next(hidden_states(decoder, [list(range(1, 20))], [4]))[1]

    print(f"torch {torch.__version__} sees {torch.cuda.device_count()} GPUs")
    with tempfile.TemporaryDirectory() as folder:
        _save_small_model(folder)
        exact = states(folder, None, "cpu")
        for quantization, allowed in ((None, 1e-3), ("8bit", 0.05), ("4bit", 0.3)):
            found = states(folder, quantization, "auto")
            error = np.linalg.norm(found - exact) / np.linalg.norm(exact)
            check(
                error < allowed,
                f"{quantization or 'float32'} states are {error:.1%} from the CPU's",
            )


if __name__ == "__main__":
    {"phi": phi, "extract": extract}[sys.argv[1]]()
