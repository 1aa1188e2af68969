"""The docs cover every setting, and their links lead somewhere."""

import re

from tests.conftest import ROOT
from tests.docs.pages import PAGES, prose
from tomphi.network.limits import REASONS
from tomphi.runs.kinds import load_study
from tomphi.settings.models import ModelSpec
from tomphi.studies.mindreading.settings import MindreadingStudy
from tomphi.studies.phi.settings import PhiStudy, paper_layers
from tomphi.studies.series import stored
from tomphi.studies.series.settings import SeriesStudy


def page(*names):
    return "".join(PAGES[f"docs/{name}.md"] for name in names)


def test_every_key_and_reason_is_documented():
    keys = [*PhiStudy.model_fields, *ModelSpec.model_fields]
    assert [
        k for k in keys if not re.search(rf"`\[?{k}\]?`", page("study-file", "data", "outcomes"))
    ] == []
    assert [r for r in REASONS if r and f"`{r}`" not in page("outputs")] == []


def test_every_key_and_reason_of_a_series_study_is_documented():
    names = [*SeriesStudy.model_fields, *stored.REASONS]
    assert [n for n in names if not re.search(rf"`\[?{n}\]?`", page("series-study"))] == []


def test_every_key_of_a_mindreading_study_is_documented():
    keys = MindreadingStudy.model_fields
    assert [key for key in keys if f"`{key}`" not in page("mindreading")] == []


def test_the_readme_leads_to_every_page():
    linked = {"README.md", *re.findall(r"\]\(([^)#]+)", PAGES["README.md"])}
    assert [name for name in PAGES if name not in linked and "manifests/" not in name] == []


def test_links_lead_to_a_file_and_a_heading():
    link = re.compile(r"\]\((?!http)(\S+?)\)")
    links = [(ROOT / name, t) for name, text in PAGES.items() for t in link.findall(prose(text))]
    assert len(links) > 20
    for path, target in links:
        name, _, anchor = target.partition("#")
        file = (path.parent / name).resolve() if name else path
        assert file.exists(), f"{path.name}: {target}"
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(encoding="utf-8"), re.MULTILINE)
            slugs = [re.sub(r"[^\w\- ]", "", h.lower()).replace(" ", "-") for h in headings]
            assert anchor in slugs, f"{path.name}: {target}"


def test_the_pages_examples_are_a_valid_study(tmp_path):
    study, models = re.findall(r"```toml\n(.*?)```", page("study-file"), re.DOTALL)
    path = tmp_path / "study.toml"
    path.write_text(re.sub(r"models = .*\n", "", study) + models)
    settings = load_study(path)
    assert (settings.permutations, settings.models[0].quantization) == (99, "4bit")
    assert (settings.method, settings.seeds) == ("ensemble", list(range(42, 50)))


def test_the_papers_layers():
    assert paper_layers(32) == [1, 4, 7, 9, 12, 15, 18, 21, 24, 26, 29, 32]
    assert 53 in paper_layers(80)
    assert paper_layers(3) == [1, 2, 3]
