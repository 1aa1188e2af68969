"""From Chromium through real PHP to the report. Every participant is a script."""

import shutil
import socket
import subprocess
import time
import urllib.error
import urllib.request
from contextlib import suppress

import pandas as pd
import pytest

import tomphi
from tests.studies.mindreading.participant import exported, rows_of, serving, take_part
from tests.studies.mindreading.test_runs import command
from tomphi.errors import InputError
from tomphi.studies.mindreading.items.generator import generate
from tomphi.studies.mindreading.materials import load_materials
from tomphi.studies.mindreading.trials import read_collected

pytestmark = pytest.mark.xdist_group("dropout")
BATTERY = generate(2, 2)
CONSENT, ONE_STORY = 1, 8 + 5  # the screens up to there


@pytest.fixture
def php(need, node_modules, tmp_path):
    """The address of an exported page, which PHP serves with its warnings shown."""
    need(shutil.which("php"), "PHP")
    exported(BATTERY, tmp_path / "site", node_modules, post="save.php")
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    serve = ["php", "-d", "display_errors=1", "-S", address, "-t", tmp_path / "site"]
    with subprocess.Popen(serve, stderr=subprocess.DEVNULL) as server:
        try:
            for _ in range(200):
                with suppress(OSError), urllib.request.urlopen(f"http://{address}/items.js"):
                    break
                time.sleep(0.05)
            yield f"http://{address}/"
        finally:
            server.terminate()


def ask(url, body=None):
    try:
        with urllib.request.urlopen(f"{url}save.php", body) as reply:
            return reply.status, reply.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


def study_of(folder, trials, keys=""):
    BATTERY.stories.to_csv(folder / "stories.csv", index=False)
    BATTERY.questions.to_csv(folder / "questions.csv", index=False)
    named = 'kind = "mindreading"\nstories = "stories.csv"\nquestions = "questions.csv"\n'
    (folder / "study.toml").write_text(f"{named}trials = '{trials}'\n{keys}")
    return folder / "study.toml"


def visit(page, url, name, form, screens=999):
    """In a browser of their own, until the server has all that they did."""
    with page.context.browser.new_context() as context:
        take_part(
            own := context.new_page(),
            f"{url}?participant={name}&response_type={form}",
            BATTERY,
            most=screens,
        )
        due = {CONSENT: 0, ONE_STORY + 2: 4, 999: '"all"'}[screens]
        own.wait_for_function(f"Object.values(localStorage)[0].includes('\"saved\":{due}')")


def test_who_started_and_who_finished_is_reported(page, php, tmp_path):
    assert ask(php) == (200, "Ready to save.")
    (folder,) = tmp_path.glob("site/trials-*")
    visit(page, php, "left", "TF", CONSENT)
    visit(page, php, "tired", "2AFC", ONE_STORY + 2)
    study = study_of(tmp_path, folder)
    assert "Of 2 people who started, 0 finished" in command("check", study)
    assert "0 of 1 in TF" in tomphi.run(study, tmp_path / "run", progress=False).methods

    for name, screens in {"moved": CONSENT, "peeked": ONE_STORY + 2}.items():
        visit(page, php, name, "TF", screens)
        visit(page, php, name, "2AFC")
    for name, form in {"forced": "2AFC", "judge": "TF"}.items():
        visit(page, php, name, form)
    assert "2 participants took the experiment again ('moved', 'peeked')" in command("check", study)
    results = tomphi.run(study, tmp_path / "run", progress=False)
    assert pd.read_csv(tmp_path / "run/starts.csv").drop(columns="attempt").to_numpy().tolist() == [
        ["left", "TF", 1, 0, False],
        ["tired", "2AFC", 1, 4, False],
        ["moved", "2AFC", 2, 8, True],
        ["peeked", "TF", 2, 4, False],
        ["forced", "2AFC", 1, 8, True],
        ["judge", "TF", 1, 8, True],
    ]
    assert set(results.exclusions["participant_id"]) == {"moved", "forced", "judge"}
    assert results.accuracy["n"].sum() == 3 * 8
    said = "Of 6 people who started, 3 finished (2 of 3 in 2AFC and 1 of 3 in TF); 2 started more"
    report = (tmp_path / "run/report.html").read_text()
    assert said in results.findings[0] and said in results.methods and said in report
    assert "peeked" not in report

    first = results.starts.set_index("participant_id")["attempt"]["peeked"]
    keys = f"[drop_rows]\nattempt = ['{first}']\nparticipant_id = ['left']\n"
    keys += "[keep_rows]\nquestion_level = ['1']"
    said = "Of 5 people who started, 4 finished (3 of 4 in 2AFC and 1 of 1 in TF)"
    assert said in command("check", study_of(tmp_path, folder, keys))


@pytest.fixture
def posts(page, node_modules, tmp_path):
    """One participant's: the start, each story, and the end."""
    exported(BATTERY, tmp_path / "other", node_modules, post="/save")
    with serving(tmp_path / "other") as server:
        page.goto(server.url + "?participant=p")
        for screens in (CONSENT, ONE_STORY - CONSENT, 5, 2):
            with page.expect_response("**/save"):
                take_part(page, None, BATTERY, strategy='é, "so"\nand so', most=screens)
    return [*server.partial, *server.posted]


def test_the_start_and_each_story_are_posted_and_one_log_of_them_is_read(posts, tmp_path):
    held = [rows_of(body)[["answers", "finished"]].drop_duplicates() for body in posts]
    assert pd.concat(held).to_numpy().tolist() == [[0, 0], [4, 0], [8, 0], [8, 1]]
    (tmp_path / "log.csv").write_bytes(b"".join([*posts, *posts[::-1]]))
    found = load_materials(tomphi.load_study(study_of(tmp_path, "log.csv")))
    assert (len(found.trials), found.starts["finished"].tolist(), found.notes) == (8, [True], [])


def test_a_file_that_is_cut_off_anywhere_is_called_so(posts, tmp_path):
    whole = posts[-1]
    first_row, last_row = whole.index(b"\n") + 1, whole.rindex(b"\np,")
    for place in [*range(first_row + 1, first_row + 20), *range(last_row, len(whole) - 1)]:
        (tmp_path / "cut.csv").write_bytes(whole[:place])
        with pytest.raises(InputError, match=r"cut\.csv.*the file is cut off"):
            read_collected([tmp_path / "cut.csv"], BATTERY)


def test_the_script_keeps_the_most_that_it_was_sent(php, posts, tmp_path):
    start, story, stories, end = posts
    receipt = 200, rows_of(end)["attempt"][0]

    def kept():
        return [path.read_bytes() for path in tmp_path.glob("site/trials-*/*.csv")]

    for body, held in [(story, story), (start, story), (end, end), (stories, end), (end, end)]:
        assert ask(php, body) == receipt and kept() == [held]
    other_ending = end.replace(b"and so", b"and thus")
    assert ask(php, other_ending) == receipt and set(kept()) == {end, other_ending}
    (folder,) = tmp_path.glob("site/trials-*")
    served = "".join(path.read_text() for path in tmp_path.glob("site/*.*"))
    assert folder.name not in served + ask(php)[1] and len(folder.name) > 32


def test_the_script_refuses_what_is_no_whole_table(php, posts, tmp_path):
    end = posts[-1]
    attempt = rows_of(end)["attempt"][0].encode()
    a_row_short = end[: end.rindex(b"\np,") + 1]
    for body in (b"", b"hello\n", end[:-9], a_row_short, end.replace(attempt, b"../x")):
        status, said = ask(php, body)
        assert status == 400 and attempt.decode() not in said
    assert ask(php, b"x" * 5_000_001)[0] == 413
    assert not list(tmp_path.glob("site/**/*.csv"))


def test_while_php_cannot_write_nothing_is_erased_and_the_page_goes_on_trying(page, php, tmp_path):
    obstacle = tmp_path / "site" / f"trials-{'0' * 32}"
    obstacle.write_text("a file where the folder should be")
    assert ask(php)[0] == 500 and obstacle.name not in ask(php)[1]
    with page.expect_download():
        take_part(page, php + "?participant=p", BATTERY)
    page.get_by_text("could not be sent").wait_for()
    assert "item_hash" in page.evaluate("JSON.stringify(localStorage)")
    obstacle.unlink()
    page.get_by_text("Your answers are saved").wait_for()
    (file,) = tmp_path.glob("site/trials-*/*.csv")
    assert len(rows_of(file.read_bytes())) == 8
