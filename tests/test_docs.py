import re
from pathlib import Path

import pytest

from reflexion_ui.core.settings import Options, Settings
from tests.conftest import served

ROOT = Path(__file__).parent.parent
PATHS = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES = {path: path.read_text(encoding="utf-8") for path in PATHS}


def blocks(language):
    return [code for text in PAGES.values() for code in re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)]


@pytest.mark.slow
@pytest.mark.parametrize("code", blocks("python"), ids=lambda code: code.partition("\n")[0])
def test_each_python_example_prints_the_corrected_answer(code, model, capsys):
    if "127.0.0.1:7860" in code:
        with served() as app:
            exec(code.replace("http://127.0.0.1:7860", app.url), {})
    else:
        exec(code, {})
    assert "covered for 37 months" in capsys.readouterr().out


def test_the_example_role_is_valid():
    (role,) = blocks("toml")
    assert Options().changed(roles=role).roles == role


def anchors(page):
    """The anchors that GitHub makes of a page's headings."""
    prose = re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return [re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-")) for heading in headings]


@pytest.mark.parametrize("page", PATHS, ids=lambda page: page.name)
def test_every_relative_link_leads_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)]*)\)", PAGES[page]):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        if anchor:
            assert anchor in anchors(target), link


def test_every_setting_is_described():
    text = PAGES[ROOT / "docs/settings.md"]
    assert [name for name in Settings.model_fields if f"`--{name.replace('_', '-')}`" not in text] == []


def test_each_source_file_that_the_contributors_page_names_exists():
    root = Path(__file__).parent.parent
    named = re.findall(r"`([\w/]+\.(?:py|html))`", (root / "docs/contributing.md").read_text(encoding="utf-8"))
    assert named
    assert [name for name in named if not ((root / name).exists() or (root / "reflexion_ui" / name).exists())] == []
