"""The pages that are made from the code, or quote it, are current."""

import re
import runpy

import pytest
from samples import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_api_reference_is_current():
    page = runpy.run_path(str(ROOT / "scripts/api-reference.py"))["page"]()
    assert (ROOT / "docs/api.md").read_text() == page, "run scripts/api-reference.py > docs/api.md"


def test_the_walk_through_quotes_the_loss_that_is_tested():
    loss = (ROOT / "tests/extending/smooth_hinge.py").read_text()
    assert loss[loss.index("class ") :] in (ROOT / "docs/contributing.md").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_links_and_named_source_files_exist(page):
    text = page.read_text()
    links = re.findall(r"\]\((?!http)([^)#]+)[^)]*\)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []
    files = [path.as_posix() for path in ROOT.glob("[rtbs]*/**/*.py")]
    named = re.findall(r"`([\w/-]+\.py)\b", text)
    assert [name for name in named if not any(f.endswith(f"/{name}") for f in files)] == []
