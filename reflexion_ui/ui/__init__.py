"""The page."""

from typing import Any

import gradio as gr

from reflexion_ui.errors import InputError
from reflexion_ui.system import ReflexionSystem
from reflexion_ui.ui import html, markdown, progress, settings
from reflexion_ui.ui.chat import ChatTab
from reflexion_ui.ui.jobs import Jobs
from reflexion_ui.ui.lessons import LessonsTab
from reflexion_ui.ui.view import Page
from reflexion_ui.ui.wiring import QUIET


def build(system: ReflexionSystem) -> gr.Blocks:
    jobs = Jobs(system)
    with gr.Blocks(title="Reflexion", analytics_enabled=False, fill_width=True) as app:
        page = gr.State(Page())
        with gr.Sidebar(width=220, elem_id="sidebar"):
            html.heading("Reflexion", "Correct it once.", level=1)
            new_chat = gr.Button("+ New chat", size="md")
            conversations = html.region("conversations")
        status = html.region("status")
        with gr.Tabs(elem_id="tabs") as tabs:
            with gr.Tab("Chat", id="chat") as chat_tab:
                chat = ChatTab(system, jobs, page, conversations, status)
            with gr.Tab("Lessons") as lessons_tab:
                lessons = LessonsTab(system, jobs)
            with gr.Tab("Progress") as tab:
                progress.build(system, tab)
            with gr.Tab("Settings") as tab:
                settings.build(system, tab)

        chat.connect(app, new_chat)
        lessons.connect(lessons_tab)
        chat.redraw_after(lessons.list.click(chat.open_turn, page, tabs, **QUIET))
        chat.redraw_after(chat_tab.select(lambda: None, **QUIET))
        gr.on([new_chat.click, conversations.click], lambda: gr.Tabs(selected="chat"), outputs=tabs, **QUIET)
        new_chat.click(None, js="() => document.querySelector('#question textarea')?.focus()")
        app.load(None, js=(html.STATIC / "page.js").read_text(encoding="utf-8"))
    return app


def launch(system: ReflexionSystem, host: str | None = None, port: int | None = None, **options: Any) -> gr.Blocks:
    """Open the page at once, and load the models behind it."""
    app = build(system)
    fonts = {"font": ["system-ui", "sans-serif"], "font_mono": ["ui-monospace", "monospace"]}
    system.engine.warm_up()
    try:
        app.launch(
            server_name=host,
            server_port=port,
            theme=gr.themes.Default(primary_hue="indigo", neutral_hue="gray", **fonts),
            css=markdown.code_styles(),
            css_paths=[html.STATIC / "style.css", html.STATIC / "lessons.css"],
            footer_links=[],
            run_history=False,
            ssr_mode=False,
            blocked_paths=[str(system.settings.data_dir)],
            **options,
        )
    except OSError as error:
        raise InputError("That address is in use or not this computer's. Choose another --port or --host.") from error
    return app
