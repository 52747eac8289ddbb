"""The pages that quote the code are current, and their examples run."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from samples import ROOT

import rampsvm

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES_WITH_EXAMPLES = [
    "README.md",
    pytest.param("docs/experiments.md", marks=pytest.mark.volume),
    "docs/formats.md",
    "docs/outliers.md",
    "docs/own-model.md",
    "docs/proof-format.md",
    "docs/proofs.md",
    "docs/proving.md",
    "docs/solving.md",
    "docs/variants.md",
]


def test_the_api_reference_has_every_public_name():
    listed = re.findall(r"^::: rampsvm.(\w+)", (ROOT / "docs/api.md").read_text(), re.M)
    assert sorted([*listed, "__version__"]) == sorted(rampsvm.__all__)


def test_the_walk_through_quotes_the_loss_that_is_tested():
    loss = (ROOT / "tests/extending/smooth_hinge.py").read_text()
    assert loss[loss.index("class ") :] in (ROOT / "docs/contributing.md").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_links_and_named_source_files_exist(page):
    text = page.read_text()
    links = re.findall(r"\]\((?!http)([^)#]+)[^)]*\)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []
    files = [path.as_posix() for path in ROOT.glob("[rtbs]*/**/*.py")]
    # A folder in capitals, as in TABLES/score.py, stands for data outside the repository.
    named = re.findall(r"`(?![A-Z]+/)([\w/-]+\.py)\b", text)
    named = [name for name in named if f"# {name}\n" not in text]  # which the page itself gives
    assert [name for name in named if not any(f.endswith(f"/{name}") for f in files)] == []


def arguments_of(command):
    """The words that a shell would pass on, with comments dropped and wildcards expanded."""
    arguments = []
    for word in shlex.split(command, comments=True):
        arguments += sorted(Path().glob(word)) if "*" in word else [word]
    return arguments


@pytest.mark.parametrize("page", PAGES_WITH_EXAMPLES)
def test_the_examples_run_and_print_what_their_comments_say(page, run, capsys):
    for folder in ("docs/pumps", "instances"):
        shutil.copytree(ROOT / folder, folder)
    blocks = re.findall(
        r"^```(sh|python|csv|toml)\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S
    )
    assert blocks
    variables = {}
    for language, code in blocks:
        if named := re.match(r"# ([\w-]+\.(py|toml))\n", code):
            Path(named[1]).write_text(code)
        elif language == "csv":
            Path("limits.csv").write_text(code)
        elif language == "sh":
            for command in re.findall(r"^(?:scripts/run|rampsvm) (.*)", code, re.M):
                outcome = run(*arguments_of(command))
                assert outcome.exit_code == 0, (command, outcome.stderr)
        else:
            exec(code, variables)
            printed = capsys.readouterr().out.splitlines()
            for promised in re.findall(r"^print\(.*\)  # (.*)", code, re.M):
                assert promised in printed
