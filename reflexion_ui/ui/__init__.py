"""The page."""

import contextlib
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path

import gradio as gr

from reflexion_ui.engine import Progress
from reflexion_ui.errors import InputError
from reflexion_ui.line import Line
from reflexion_ui.settings import Settings
from reflexion_ui.store.mirror import Mirror
from reflexion_ui.ui import data, endpoints, html, identity, markdown, progress, settings, zero_gpu
from reflexion_ui.ui.chat import ChatTab
from reflexion_ui.ui.desks import Desks
from reflexion_ui.ui.experiments import ExperimentsTab
from reflexion_ui.ui.lessons import LessonsTab
from reflexion_ui.ui.view import Page
from reflexion_ui.ui.wiring import QUIET
from reflexion_ui.workspace import Workspace

SPACE_BUCKET = Path("/data")
THREADS = 256  # each waiting request holds one


def build(desk: Desks) -> gr.Blocks:
    hourly = (3600, 3600)
    with gr.Blocks(title="Reflexion", analytics_enabled=False, fill_width=True, delete_cache=hourly) as app:
        page = gr.State(Page())
        with gr.Sidebar(width=220, elem_id="sidebar"):
            html.heading("Reflexion", "Correct it once.", level=1)
            new_chat = gr.Button("+ New chat", size="md")
            if identity.signs_in_with_hub():
                gr.LoginButton(size="md", icon=None)
            conversations = html.region("conversations")
        status = html.region("status")
        with gr.Tabs(elem_id="tabs") as tabs:
            with gr.Tab("Chat", id="chat") as chat_tab:
                chat = ChatTab(desk, page, conversations, status)
            with gr.Tab("Lessons") as lessons_tab:
                lessons = LessonsTab(desk)
            with gr.Tab("Progress") as tab:
                progress.build(desk, tab)
            with gr.Tab("Experiments") as tab:
                ExperimentsTab(desk, tab)
            with gr.Tab("Settings") as tab:
                settings.build(desk, tab)
                data_changed = data.build(desk, tab)

        endpoints.build(desk)
        chat.connect(app, new_chat)
        lessons.connect(lessons_tab)
        chat.redraw_after(lessons.list.click(chat.open_turn, page, tabs, **QUIET))
        chat.redraw_after(data_changed)
        chat.redraw_after(chat_tab.select(lambda: None, **QUIET))
        gr.on([new_chat.click, conversations.click], lambda: gr.Tabs(selected="chat"), outputs=tabs, **QUIET)
        new_chat.click(None, js="() => document.querySelector('#question textarea')?.focus()")
        app.load(None, js=(html.STATIC / "page.js").read_text(encoding="utf-8"))
    return app


def serve(given: Settings, host: str | None, port: int | None, listener: Callable[[Progress], None]) -> None:
    """Until it is told to stop."""
    bucket = given.backup_dir or (SPACE_BUCKET if identity.on_space() and SPACE_BUCKET.is_dir() else None)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # so that the last changes reach the bucket
    with (
        Mirror(given.data_dir, bucket) if bucket else contextlib.nullcontext() as mirror,
        Workspace.of(given) as system,
    ):
        system.engine.listener = listener
        app = launch(system, host, port, mirror)
        print(f"Open {' or '.join(filter(None, [app.local_url, app.share_url]))} in a browser.", flush=True)
        with contextlib.closing(app.desks):
            app.block_thread()


def launch(
    system: Workspace,
    host: str | None = None,
    port: int | None = None,
    mirror: Mirror | None = None,
) -> gr.Blocks:
    """Open the page at once, and load the models behind it."""
    given = system.settings
    host = host or os.environ.get("GRADIO_SERVER_NAME") or "127.0.0.1"
    public = given.public or given.share or identity.on_space() or not identity.is_loopback(host)
    if public and not given.auth and not identity.on_space():
        print("Each browser is a visitor with its own data. To reach yours, add --auth and --owner.", file=sys.stderr)
    logins = identity.logins(given)
    if zero_gpu.present():
        zero_gpu.attach(system.engine)
    system.engine.line = Line(given.parallel)
    system.engine.warming = not system.engine.in_workers  # already, for a page that opens before `launch` returns

    desks = Desks(system, public, mirror)
    app = build(desks)
    app.desks = desks
    fonts = {"font": ["system-ui", "sans-serif"], "font_mono": ["ui-monospace", "monospace"]}
    try:
        app.launch(
            server_name=host,
            server_port=port,
            theme=gr.themes.Default(primary_hue="indigo", neutral_hue="gray", **fonts),
            css=markdown.code_styles(),
            css_paths=[html.STATIC / f"{name}.css" for name in ("style", "lessons", "experiments")],
            head=f"<script>{(html.STATIC / 'token.js').read_text(encoding='utf-8')}</script>",
            auth=logins or None,
            share=given.share,
            max_threads=THREADS,
            max_file_size=None if not public and not logins else "50mb",
            enable_monitoring=False,
            footer_links=[],
            run_history=False,
            ssr_mode=False,
            prevent_thread_lock=True,
            blocked_paths=[str(folder) for folder in (given.data_dir, given.backup_dir) if folder],
            quiet=True,  # its hints are for programmers
        )
    except OSError as error:
        raise InputError("That address is in use or not this computer's. Choose another --port or --host.") from error
    system.engine.warm_up()  # only now, as importing torch would hold up the page
    return app
