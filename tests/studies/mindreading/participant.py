"""A scripted participant, and a server on this machine that takes their answers."""

import io
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd

from tomphi.studies.mindreading.experiment import export

# Answers from the screen and the key alone: wrongly at `wrongLevel`, and else rightly.
PARTICIPANT = """async ({key, wrongLevel, notes, strategy, most}) => {
  const text = (node) => [...node.querySelectorAll("p")].map((p) => p.textContent).join("\\n");
  const seen = [];
  const pause = () => new Promise((next) => setTimeout(next));
  for (let last; last !== "Yes" && seen.length < most; await pause()) {
    const buttons = [...document.querySelectorAll(".jspsych-btn:not([disabled])")];
    if (!buttons.length) continue;
    const passages = [...document.querySelectorAll(".passage")].map(text);
    const title = document.querySelector("h3")?.textContent ?? "";
    seen.push({title, passages, html: document.querySelector(".passage")?.innerHTML ?? ""});
    let choice = 0;
    last = buttons.at(-1).textContent;
    if (passages[0] in key) {
      const [consistent, level] = key[passages[0]];
      choice = consistent === (level !== wrongLevel) ? 0 : 1;
    } else if (last === "Yes") choice = Number(notes);
    document.querySelectorAll("textarea").forEach((box) => (box.value = strategy));
    buttons[choice].click();
  }
  return seen;
}"""


def exported(battery, folder, node_modules, **options):
    index = export(battery, folder, local=True, **options)
    (folder / "node_modules").symlink_to(node_modules)
    return index


def take_part(page, url, battery, wrong_level=0, notes=False, strategy="", most=999):
    """Go through `most` screens, from this address or else from where the page is."""
    key = {
        "Rita thinks that her umbrella is in the hall.": [True, 0.5],
        "Rita thinks that her umbrella is in the garage.": [False, 0.5],
        "The piano is in the hall.": [True, wrong_level],
        "The piano is in the garage.": [False, wrong_level],
    }
    for row in battery.questions.to_dict("records"):
        for side in "ab":
            key[row[f"option_{side}"]] = [side == row["correct_option"], row["question_level"]]
    if url:
        page.goto(url)
    plan = {"key": key, "wrongLevel": wrong_level, "notes": notes, "strategy": strategy}
    return page.evaluate(PARTICIPANT, plan | {"most": most})


SIGN_IN = b"<!DOCTYPE html><form>Sign in</form>"


class Site(SimpleHTTPRequestHandler):
    """It meets each finished attempt with the next of `server.replies`, and keeps to the last.

    200 is a receipt, and ATTEMPT in bytes stands for the id. Earlier posts get `server.early`.
    """

    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        pages = {
            "/sign-in": SIGN_IN,
            "/elsewhere": b"hello",
            "/receipt": b"".join(self.server.posted),
        }
        return self.answer(200, pages[self.path]) if self.path in pages else super().do_GET()

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        row, replies = rows_of(body).iloc[0], self.server.replies
        (self.server.posted if row["finished"] else self.server.partial).append(body)
        if row["finished"]:
            reply = replies.pop(0) if replies[1:] else replies[0]
        else:
            reply = self.server.early
        reply = b"ATTEMPT" if reply == 200 else reply
        if reply == "hang":
            self.server.ended.wait()
        elif isinstance(reply, int):
            self.answer(reply)
        elif isinstance(reply, bytes):
            self.answer(200, reply.replace(b"ATTEMPT", row["attempt"].encode()))
        elif reply != "drop":
            self.answer(302, Location=reply)

    def log_message(self, *_):
        pass


@contextmanager
def serving(folder, *replies):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Site, directory=folder)) as server:
        server.posted, server.replies, server.ended = [], list(replies or [200]), threading.Event()
        server.partial, server.early = [], 200
        server.url = f"http://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.ended.set()
            server.shutdown()


def rows_of(body):
    return pd.read_csv(io.BytesIO(body), dtype={"story_id": str})
