import json
import os
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.studies.phi.corpus.files import load, read_rows, save_study, settings_for
from tomphi.errors import InputError, RunError
from tomphi.studies.phi.corpus.augment import Endpoint, Rule, augment

KEY = "made-up-key-for-this-test"


def completion(content, finish="stop"):
    choice = {"message": {"role": "assistant", "content": content}, "finish_reason": finish}
    return 200, {}, json.dumps({"choices": [choice]})


def failure(status, message="no", **headers):
    return status, headers, json.dumps({"error": {"message": message}})


class Handler(BaseHTTPRequestHandler):
    """Plays the server's script; after that, it adds a number to what it is asked to rewrite."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with self.server.lock:
            self.server.seen.append((self.path, self.headers, body, time.monotonic()))
            asked = body["messages"][-1]["content"].removeprefix("Rewrite: ")
            usual = completion(f"{asked} {len(self.server.seen)}")
            step = self.server.script.pop(0) if self.server.script else usual
        if step == "hang":
            self.server.released.wait(5)
        elif step != "hang up":
            status, headers, text = step
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            for name, value in headers.items():
                self.send_header(name.replace("_", "-"), value)
            self.end_headers()
            self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.script, server.seen = [], []
        server.lock, server.released = threading.Lock(), threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.released.set()
        server.shutdown()


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr("openai._base_client.INITIAL_RETRY_DELAY", 0.001)


def client(server, **options):
    return Endpoint(server.url, "big", KEY, concurrency=1, **options)


def run(tomphi, server, study, *options):
    source = ["--endpoint", server.url, "--model", "big", "--key-env", "TEST_KEY"]
    return tomphi("augment", study, *source, "--min-entailment", 0, *options)


def test_the_command_fills_every_cell_and_keeps_no_key(tomphi, server, tmp_path, monkeypatch):
    monkeypatch.setenv("TEST_KEY", KEY + "\n")
    server.script = [completion(f"the key that you sent is {KEY}")]
    result = run(tomphi, server, save_study(tmp_path, "target_words = 40"))
    assert result.code == 0
    summary = load(tmp_path, augmented=tmp_path / "paraphrases.csv", target_words=40).summary()
    assert (summary["short_cells"], list(summary["generators"])) == (0, ["big at 127.0.0.1"])
    sent = {(path, head["Authorization"], body["model"]) for path, head, body, _ in server.seen}
    assert sent == {("/v1/chat/completions", f"Bearer {KEY}", "big")}
    stored = "".join(path.read_text(encoding="utf-8") for path in tmp_path.iterdir())
    assert KEY not in stored + result.out + result.err


def test_passing_failures_are_tried_again(server):
    server.script = [failure(500), "hang up", "hang", failure(429)]
    assert list(client(server, timeout_s=1).replies(["a b"], 0)) == ["a b 5"]


def test_a_rate_limit_is_waited_out(server):
    server.script = [failure(429, Retry_After="0.3")]
    assert list(client(server).replies(["a b"], 0)) == ["a b 2"]
    assert server.seen[1][-1] - server.seen[0][-1] >= 0.3
    server.script = [failure(429, Retry_After="Fri, 01 Jan 2100 00:00:00 GMT")]
    with pytest.raises(RunError, match="gave up, as the server answered 429"):
        list(client(server).replies(["a b"], 0))


def test_empty_and_cut_off_replies_are_recorded_and_replaced(server, tmp_path):
    none = (200, {}, '{"choices": []}')
    server.script = [completion(""), completion(None), none, completion("It is", "length")]
    path = tmp_path / "p.csv"
    record = augment(settings_for(tmp_path, target_words=20), path, client(server), Rule(0))
    assert [row["reason"] for row in read_rows(path)[:5]] == [*["empty"] * 3, "cut off", ""]
    assert not record.short_cells()


def test_a_server_that_says_nothing_is_given_up_on(tomphi, server, tmp_path):
    server.script = [completion("")] * 100
    result = run(tomphi, server, save_study(tmp_path, "target_words = 5"), "--patience", 3)
    assert (result.code, len(server.seen)) == (1, 9)
    assert "Still 1 word short" in result.out
    assert "Authorization" not in server.seen[0][1]


def test_replies_before_an_outage_are_saved(server, tmp_path):
    server.script = [completion("The cafe is rather chilly, nothing more"), *[failure(503)] * 99]
    path = tmp_path / "p.csv"
    with pytest.raises(RunError, match=r"gave up.*503"):
        augment(settings_for(tmp_path), path, client(server, retries=2), Rule(0))
    assert [row["keep"] for row in read_rows(path)] == ["yes"]


@pytest.mark.parametrize("key", [None, KEY])
def test_no_account_of_openais_is_sent_to_another_server(server, monkeypatch, key):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "made-up-account")
    monkeypatch.setenv(
        "OPENAI_CUSTOM_HEADERS", "X-A: made-up-account\nauthorization: made-up-account"
    )
    assert list(Endpoint(server.url, "big", key).replies(["a b"], 0)) == ["a b 1"]
    ((_, headers, *_),) = server.seen
    assert "made-up-account" not in str(headers)
    assert headers["Authorization"] == (key and f"Bearer {key}")


@pytest.mark.parametrize(
    ("status", "advice"), [(401, "Check the key"), (404, "model's name"), (302, "not followed")]
)
def test_a_refusal_is_not_repeated_and_hides_the_key(server, status, advice):
    server.script = [failure(status, f"bad key {KEY}", Location=server.url + "/elsewhere")]
    with pytest.raises(InputError, match=advice) as refusal:
        list(client(server).replies(["a b"], 0))
    assert "bad key [key]" in str(refusal.value)
    assert len(server.seen) == 1


def test_an_address_that_holds_a_secret_is_refused_unrepeated(server):
    bare = server.url.removeprefix("http://")
    for url in (f"http://me:{KEY}@{bare}", f"{server.url}?key={KEY}", bare):
        with pytest.raises(InputError, match="--endpoint") as refusal:
            Endpoint(url, "big")
        assert KEY not in str(refusal.value)


@pytest.mark.parametrize(
    "message",
    [
        "Unsupported value: 'temperature' does not support 0.8 with this model.",
        "Unsupported parameter: 'temperature' is not supported with this model.",
    ],
)
def test_a_model_that_refuses_a_temperature_is_asked_without_one(server, caplog, message):
    server.script = [failure(400, message)]
    assert list(client(server, retries=0).replies(["a b", "c d"], 0)) == ["a b 2", "c d 3"]
    assert [body.get("temperature") for _, _, body, _ in server.seen] == [0.8, None, None]
    assert caplog.text.count("at its own temperature") == 1
    server.script = [failure(400, message)] * 2
    with pytest.raises(InputError, match="answered 400"):
        list(client(server).replies(["a b"], 0))


def test_a_temperature_out_of_range_is_not_dropped(server):
    server.script = [failure(400, "Invalid 'temperature': expected a value <= 2, but got 8")]
    with pytest.raises(InputError, match="expected a value"):
        list(client(server).replies(["a b"], 0))


@pytest.fixture
def proxy_is(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    return lambda address: monkeypatch.setenv("http_proxy", address)


def test_a_proxy_is_used_for_other_machines_alone(server, proxy_is):
    proxy_is(server.url.removesuffix("/v1"))
    remote = Endpoint("http://model.invalid/v1", "big", retries=0)
    assert [*remote.replies(["a"], 0), *client(server).replies(["b"], 0)] == ["a 1", "b 2"]
    paths = [path for path, *_ in server.seen]
    assert paths == ["http://model.invalid/v1/chat/completions", "/v1/chat/completions"]


def test_a_mistyped_proxy_is_named(server, proxy_is):
    proxy_is(f"htp://me:{KEY}@127.0.0.1:{server.server_port}")
    with pytest.raises(InputError, match="proxy") as refusal:
        list(Endpoint("http://model.invalid/v1", "big").replies(["a"], 0))
    assert KEY not in str(refusal.value)


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ("hang up", r"no answer \(.*disconnected"),
        ("hang", r"no answer \(.*timed out"),
        ((200, {}, f"<html>{KEY}"), "not a chat completion$"),
        (failure(503, "busy", Retry_After="soon"), "answered 503 busy"),
    ],
)
def test_giving_up_names_the_last_cause(server, step, cause):
    server.script = [failure(500), step]
    with pytest.raises(RunError, match=cause):
        list(client(server, retries=1, timeout_s=1).replies(["a b"], 0))


def test_no_further_response_is_sent_once_no_more_replies_are_wanted(server):
    server.script = [completion("first"), failure(429, Retry_After="0.3")]
    before = set(threading.enumerate())
    replies = client(server).replies(["a", "b", "c"], 0)
    assert next(replies) == "first"
    replies.close()
    for thread in set(threading.enumerate()) - before:
        thread.join(60)
    assert "Rewrite: c" not in str(server.seen) and "Rewrite: a" in str(server.seen)
