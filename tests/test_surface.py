"""What is kept for good. A name may be added here, and none may go or change."""

import ast
import inspect
import re
from pathlib import Path

import reflexion_ui
from reflexion_ui import ReflexionSystem, cli
from reflexion_ui.agent.methods import METHODS

CHOICES = "conversation_id method max_attempts expected tests documents game"
FEEDBACK = "attempt_id rating comment better_answer not_for"
ARGUMENTS = {
    "ask": "question choices",
    "ask_stream": f"question {CHOICES}",
    "attach": "files encoding",
    "close": "",
    "detach": "document",
    "documents": "",
    "erase": "lesson_ids",
    "feedback": FEEDBACK,
    "feedback_stream": FEEDBACK,
    "forget": "lesson_id",
    "inbox": "",
    "keep": "lesson_id text",
    "lessons": "",
    "proposals": "",
    "recall": "question check",
    "recheck": "model",
    "summary": "",
    "teach": "question answer reach expires verbatim",
    "try_lesson": "lesson_id",
    "turn": "turn_id",
    "withdraw": "attempt_id",
}


def test_the_python_interface_is_this_and_no_more():
    methods = {name: one for name, one in inspect.getmembers(ReflexionSystem, inspect.isfunction) if name[0] != "_"}
    assert {name: " ".join(list(inspect.signature(one).parameters)[1:]) for name, one in methods.items()} == ARGUMENTS
    assert list(inspect.signature(ReflexionSystem).parameters)[:4] == ["model", "base_url", "data_dir", "user"]
    assert reflexion_ui.__all__ == ["ReflexionError", "ReflexionSystem"]


def test_the_manual_names_every_method_and_command():
    manual = "".join(page.read_text(encoding="utf-8") for page in Path(__file__).parent.parent.glob("docs/*.md"))
    commands = re.findall(r"^    (\w+)  ", cli.parser().format_help(), re.MULTILINE)
    assert set(commands) >= {"serve", "ask", "feedback", "lessons", "documents", "import", "export", "bench", "doctor"}
    assert METHODS.keys() >= {"reflexion", "single", "retry", "self-refine", "critic", "react", "team"}
    assert [name for name in (*ARGUMENTS, *commands, *METHODS) if not re.search(rf"`{name}[`( ]", manual)] == []


def test_the_page_the_commands_and_http_reach_no_store_memory_or_engine():
    """Import contracts cannot see what is reached through an attribute."""
    package = Path(reflexion_ui.__file__).parent
    callers = [
        *package.glob("ui/*.py"),
        *package.glob("cli/*.py"),
        *(package / f"server/{name}.py" for name in ("endpoints", "openai_api")),
    ]
    reached = [
        f"{path.name}: {ast.unparse(node)}"
        for path in callers
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Attribute) and node.attr in ("store", "memory", "engine")
        if not ast.unparse(node).endswith("options.memory")
    ]
    assert reached == []
