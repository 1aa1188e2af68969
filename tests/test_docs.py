"""The docs cover every reason, and their links lead somewhere."""

import re

from tests.conftest import ROOT
from tests.docs.pages import PAGES, prose
from tomphi.network.limits import REASONS
from tomphi.runs.kinds import load_study
from tomphi.studies.phi.settings import paper_layers
from tomphi.studies.series import stored


def page(*names):
    return "".join(PAGES[f"docs/{name}.md"] for name in names)


def test_every_reason_for_an_invalid_sample_is_documented():
    reasons = [*REASONS, *stored.REASONS]
    assert [r for r in reasons if r and f"`{r}`" not in page("reference/outputs")] == []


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
    study, models = re.findall(
        r"```toml\n(.*?)```", page("reference/settings", "how-to/models"), re.DOTALL
    )
    path = tmp_path / "study.toml"
    path.write_text(re.sub(r"models = .*\n", "", study) + models)
    settings = load_study(path)
    assert (settings.permutations, settings.models[0].quantization) == (99, "4bit")
    assert (settings.method, settings.seeds) == ("ensemble", list(range(42, 50)))


def test_the_papers_layers():
    assert paper_layers(32) == [1, 4, 7, 9, 12, 15, 18, 21, 24, 26, 29, 32]
    assert 53 in paper_layers(80)
    assert paper_layers(3) == [1, 2, 3]
