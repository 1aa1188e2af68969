import http.server
import json
import os
import shutil
import subprocess
import sys
import threading
from dataclasses import replace

import pytest

from tests.conftest import SMOL
from tomphi.errors import InputError
from tomphi.models import catalog
from tomphi.settings.models import ModelSpec


def describe(name, pinned=None, **keys):
    return catalog.describe(ModelSpec.model_validate({"name": str(name), **keys}), pinned)


@pytest.fixture
def folder(tiny_model, tmp_path):
    return shutil.copytree(tiny_model, tmp_path / "model")


def test_a_hub_model_is_pinned_to_a_commit():
    model = describe(SMOL)
    assert len(model.revision) == 40 and (model.depth, model.width) == (30, 576)
    assert model.parameters == pytest.approx(134_515_008, rel=0.001)
    assert catalog.fetch(model) == catalog.require_cached(model)
    assert (catalog.fetch(model) / "model.safetensors").stat().st_size > 2 * model.parameters


def test_weights_that_are_cut_short_are_fetched_again(tmp_path):
    model = describe("sentence-transformers/all-MiniLM-L6-v2")
    with pytest.raises(InputError, match=r"holds no weights.*tomphi prefetch"):
        catalog.require_cached(model, tmp_path)
    assert not list(tmp_path.iterdir())
    weights = catalog.fetch(model, tmp_path) / "model.safetensors"
    size = weights.stat().st_size
    os.truncate(weights, 10_000)
    with pytest.raises(InputError, match="cut short"):
        catalog.require_cached(model, tmp_path)
    assert weights.stat().st_size == 10_000
    assert catalog.fetch(model, tmp_path) == weights.parent and weights.stat().st_size == size


def test_a_run_stays_on_its_commit_when_the_branch_moves(folder, tmp_path, monkeypatch):
    repository = tmp_path / "hub" / "models--some--model"
    for commit in ("a" * 40, "b" * 40):
        shutil.copytree(folder, repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    (repository / "refs" / "main").write_text("a" * 40)
    first = describe("some/model")
    (repository / "refs" / "main").write_text("b" * 40)
    assert describe("some/model").revision == "b" * 40
    assert describe("some/model", first).revision == "a" * 40
    assert describe("some/model", first, revision="main").revision == "b" * 40
    assert catalog.fetch(first).name == "a" * 40
    with pytest.raises(InputError, match="tomphi prefetch"):
        catalog.fetch(replace(first, revision="c" * 40))


@pytest.mark.parametrize(
    ("status", "code", "message"),
    [
        (401, "GatedRepo", "it is gated"),
        (404, "RepoNotFound", "neither a folder nor a model"),
        (404, "RevisionNotFound", "no such revision"),
        (403, "", "token needs read access to gated repos"),
        (404, "EntryNotFound", "an adapter without its base model"),
    ],
)
def test_the_hubs_refusals_are_explained(tmp_path, status, code, message):
    class Hub(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(status)
            self.send_header("X-Error-Code", code)
            self.end_headers()

        def do_GET(self):
            if "/api/models/" not in self.path or code != "EntryNotFound":
                return self.do_HEAD()
            self.send_response(200)
            self.end_headers()
            files = [{"rfilename": "adapter_config.json"}]
            return self.wfile.write(json.dumps({"id": "some/model", "siblings": files}).encode())

    study = tmp_path / "study.toml"
    study.write_text('responses = "r.csv"\nmodels = "some/model"')
    with http.server.HTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        settings = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HUB_OFFLINE": "0"}
        done = subprocess.run(
            [sys.executable, "-m", "tomphi", "prefetch", study],
            env=os.environ | settings | {"HF_HOME": str(tmp_path)},
            capture_output=True,
            text=True,
        )
        hub.shutdown()
    assert done.returncode == 2 and message in done.stderr and "Traceback" not in done.stderr


def test_a_folders_revision_follows_its_content_and_not_its_place(tiny_model, folder):
    assert describe(folder).identity == describe(tiny_model).identity
    assert describe(folder, quantization="8bit").identity != describe(folder).identity
    weights = folder / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-4] + b"else")
    assert describe(folder).revision != describe(tiny_model).revision


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda f: os.truncate(f / "model.safetensors", 10_000), "cut short"),
        (lambda f: os.truncate(f / "model.safetensors", 0), "cut short"),
        (lambda f: (f / "model.safetensors").unlink(), "no weights"),
        (lambda f: [path.unlink() for path in f.glob("tokenizer*")], "no tokenizer"),
        (lambda f: (f / "config.json").write_text("[]"), "no depth and width"),
        (lambda f: (f / "config.json").unlink(), "there is no"),
        (lambda f: (f / "model.safetensors.index.json").write_text("{"), "damaged"),
        (
            lambda f: (f / "model.safetensors.index.json").write_text(
                json.dumps({"weight_map": {"w": "model-2.safetensors"}})
            ),
            "model-2.safetensors is missing",
        ),
    ],
)
def test_a_damaged_model_is_refused_without_loading_it(folder, damage, message):
    damage(folder)
    with pytest.raises(InputError, match=message):
        catalog.require_cached(describe(folder))


def test_weights_under_any_name_are_part_of_the_revision(folder):
    weights = (folder / "model.safetensors").rename(folder / "part-1.safetensors")
    index = {"weight_map": {"w": weights.name}}
    (folder / "model.safetensors.index.json").write_text(json.dumps(index))
    before = describe(folder)
    assert catalog.require_cached(before) == folder
    weights.write_bytes(weights.read_bytes()[:-4] + b"else")
    assert describe(folder).revision != before.revision


@pytest.mark.parametrize(
    ("file", "named", "message"),
    [
        ("adapter_config.json", "", "adapter without its base model.*merge_and_unload"),
        ("small.Q4_K_M.gguf", "", "GGUF format. Name the model"),
        ("small.Q4_K_M.gguf", "small.Q4_K_M.gguf", "GGUF format. Name the model"),
    ],
)
def test_an_adapter_or_a_gguf_file_is_named_for_what_it_is(tmp_path, file, named, message):
    (tmp_path / file).write_text("{}")
    with pytest.raises(InputError, match=message):
        describe(tmp_path / named)


def test_a_missing_revision_is_not_blamed_on_the_name(folder, monkeypatch):
    with pytest.raises(InputError, match="the hub has no such revision as 'step9'"):
        describe(SMOL, revision="step9")
    with pytest.raises(InputError, match="is a folder, which holds one revision"):
        describe(folder, revision="step9")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match="its revision 'step8' is not downloaded"):
        describe(SMOL, revision="step8")
