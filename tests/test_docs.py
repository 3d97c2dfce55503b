import re
from pathlib import Path

import pytest

from reflexion_ui.core.settings import Options, Settings
from tests.conftest import served

ROOT = Path(__file__).parent.parent
PAGES = {path: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def blocks(language):
    return [code for text in PAGES.values() for code in re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)]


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


def test_every_link_leads_somewhere():
    for page, text in PAGES.items():
        for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            path = (page.parent / target).resolve() if target else page
            assert path.exists(), f"{page.name}: {target}"
            titles = re.findall(r"^#+ (.*)", PAGES.get(path, ""), re.MULTILINE)
            assert not heading or heading in [re.sub(r"[^\w-]", "", one.lower().replace(" ", "-")) for one in titles]


def test_every_setting_is_described():
    text = PAGES[ROOT / "docs/settings.md"]
    assert [name for name in Settings.model_fields if f"`--{name.replace('_', '-')}`" not in text] == []
