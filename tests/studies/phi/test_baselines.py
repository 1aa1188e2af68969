"""The baselines themselves, and which models and layers are compared."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

import tomphi
from tomphi.models.catalog import describe
from tomphi.models.loading import load_model
from tomphi.settings.models import ModelSpec
from tomphi.studies.phi.analysis import comparisons
from tomphi.studies.phi.baselines import derived, shuffle_words
from tomphi.studies.phi.settings import PhiStudy


def test_shuffled_words_are_the_same_words_in_any_order_equally_often():
    orders = Counter(shuffle_words("she  knows\nit", seed) for seed in range(1200))
    assert {tuple(sorted(one.split())) for one in orders} == {("it", "knows", "she")}
    assert len(orders) == 6 and min(orders.values()) > 160


def test_random_weights_are_those_that_transformers_draws_from_the_seed(tiny_model):
    import torch
    import transformers

    config = transformers.AutoConfig.from_pretrained(tiny_model)
    for spec in derived(ModelSpec(name=str(tiny_model)), ["random_weights"], [1, 2]):
        before = torch.get_rng_state()
        found = load_model(spec, device="cpu").network.state_dict()
        assert torch.equal(before, torch.get_rng_state())
        torch.manual_seed(spec.baseline_seed)
        wanted = transformers.AutoModelForCausalLM.from_config(config).state_dict()
        assert all(torch.equal(found[name], weights) for name, weights in wanted.items())
    trained = load_model(ModelSpec(name=str(tiny_model)), device="cpu").network.state_dict()
    assert not torch.equal(trained["lm_head.weight"], found["lm_head.weight"])


def test_plan_costs_each_baseline_and_keeps_the_models_own_shards(small):
    before = small.plan().manifest
    plan = tomphi.plan(small.write(baselines=["random_weights", "shuffled_words"]), small.out)
    for old, new in zip(before.stages, plan.run.manifest.stages, strict=True):
        assert {one.id for one in old.shards} < {one.id for one in new.shards}
        seconds = [sum(one.seconds for one in stage.shards) for stage in (old, new)]
        assert seconds[1] == pytest.approx(3 * seconds[0], rel=0.02)
    assert any("(random weights)" in line for line in plan.estimate)


def test_a_label_that_a_baseline_needs_is_refused():
    models = ["a/b", {"name": "a/c", "label": "a/b (shuffled words)"}]
    with pytest.raises(ValueError, match="once as a baseline"):
        PhiStudy(responses="r.csv", models=models, baselines="shuffled_words")


def test_models_are_compared_at_like_depths_and_the_trend_is_per_tenfold_size(tiny_model):
    layers = [1, "two-thirds", "last"]
    study = PhiStudy(responses="r.csv", models=["b", "a", "c"], layers=layers, baselines=[])
    tiny = describe(ModelSpec(name=str(tiny_model)))
    shapes = {"b": (12, 10**8), "a": (3, 10**7), "c": (30, 10**10)}
    models = {k: replace(tiny, label=k, depth=d, parameters=p) for k, (d, p) in shapes.items()}
    slopes, setting = np.array([1.0, 2, 3, 6]), ("entire", "literal", "temporal", "t", "2 scores")
    values = {
        (label, layer, *setting): {"phi4": slopes * np.log10(model.parameters)}
        for label, model in models.items()
        for layer in study.layers_at(model.depth)
    }
    table = comparisons.table(study, models, values)
    found = table.groupby(["comparison", "other", "model"])[["other_layer", "layer"]]
    assert {key: own.to_numpy().tolist() for key, own in found} == {
        ("models", "b", "a"): [[8, 2], [12, 3]],
        ("models", "b", "c"): [[1, 1], [8, 20], [12, 30]],
        ("models", "a", "c"): [[2, 20], [3, 30]],
        ("size", "a", "c"): [[2, 20], [3, 30]],
    }
    size = table.query("comparison == 'size'")
    assert size["difference"].tolist() == pytest.approx([3, 3])
    assert size["p_familywise"].tolist() == pytest.approx((2 * size["p"]).tolist())
