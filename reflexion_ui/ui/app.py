"""Puts the tabs together, and launches them with the HTTP routes."""

import contextlib
import os
import signal
import sys

import gradio as gr
from starlette.middleware import Middleware
from starlette.routing import Route

from reflexion_ui.core.settings import Settings
from reflexion_ui.errors import InputError
from reflexion_ui.server import Server, endpoints, identity, web
from reflexion_ui.server.openai_api import OpenAIApi
from reflexion_ui.system.engine import Listener
from reflexion_ui.ui import data, html, keys, markdown, settings
from reflexion_ui.ui.chat import ChatTab, Sidebar
from reflexion_ui.ui.chat_page import ChatPage
from reflexion_ui.ui.experiments import ExperimentsTab
from reflexion_ui.ui.inbox import InboxTab
from reflexion_ui.ui.lessons import LessonsTab
from reflexion_ui.ui.progress import ProgressTab
from reflexion_ui.ui.wiring import QUIET, nothing

SLOGAN = "Correct it once."
STYLES = ("style", "markdown", "chat", "lessons", "charts", "experiments", "inbox")


def build(server: Server) -> gr.Blocks:
    hourly = (3600, 3600)
    # Otherwise Gradio tabulates all its past requests after each one, for a page that is turned off.
    os.environ.setdefault("GRADIO_ANALYTICS_CACHE_FREQUENCY", str(sys.maxsize))
    with gr.Blocks(title="Reflexion", analytics_enabled=False, fill_width=True, delete_cache=hourly) as app:
        with gr.Sidebar(width=220, elem_id="sidebar"):
            html.heading("Reflexion", SLOGAN, level=1)
            if identity.signs_in_with_hub():
                gr.LoginButton(size="md", icon=None)
            sidebar = Sidebar()
        status, download = html.region("status"), html.region("download")
        inbox_tab = gr.Tab("Inbox", visible=False, render=False)
        with gr.Tabs(elem_id="tabs") as tabs:
            with gr.Tab("Chat", id="chat") as chat_tab:
                chat = ChatTab(server, sidebar, status, download, inbox_tab)
            with inbox_tab.render():
                InboxTab(server, inbox_tab)
            with gr.Tab("Lessons") as tab:
                lessons = LessonsTab(server, tab)
            with gr.Tab("Progress") as tab:
                ProgressTab(server, tab)
            with gr.Tab("Experiments") as tab:
                ExperimentsTab(server, tab, download)
            with gr.Tab("Settings") as tab:
                settings.build(server, app, tab)
                keys.build(server, tab)
                erased = data.build(server, tab, download)

        endpoints.build(server)
        chat.connect(app, [erased, *lessons.imported, chat_tab.select(nothing, **QUIET)])
        gr.on([sidebar.new_chat.click, sidebar.list.click], lambda: gr.Tabs(selected="chat"), outputs=tabs, **QUIET)
        sidebar.new_chat.click(None, js="() => document.querySelector('#question textarea')?.focus()")
        app.load(None, js=html.script("page"))
    return app


def routes(server: Server) -> list[Route]:
    """The routes beside Gradio's."""
    return [*OpenAIApi(server).routes(), *ChatPage(server).routes()]


def serve(settings: Settings, host: str | None, port: int | None, listener: Listener) -> None:
    """Serves the page until the process is told to stop."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # so that the last changes reach the bucket
    with contextlib.closing(Server(settings, host, listener)) as server:
        app = launch(server, port)
        print(f"Open {' or '.join(filter(None, [app.local_url, app.share_url]))} in a browser.", flush=True)
        if server.has_chat_page:
            print(f"The chat-only page is at {(app.share_url or app.local_url).rstrip('/')}/chat", flush=True)
        app.block_thread()


def launch(server: Server, port: int | None = None) -> gr.Blocks:
    """Open the page at once, and load the models behind it."""
    given = server.settings
    if server.owner_advice:
        print(server.owner_advice, file=sys.stderr)
    app = build(server)
    fonts = {"font": ["system-ui", "sans-serif"], "font_mono": ["ui-monospace", "monospace"]}
    largest_upload = server.largest_upload
    middleware = [] if server.public else [Middleware(identity.mark_hidden_proxies)]
    middleware.append(Middleware(web.limit_page_bodies, uploads_are_open=largest_upload is None))
    try:
        app.launch(
            server_name=server.host,
            server_port=port,
            theme=gr.themes.Default(primary_hue="indigo", neutral_hue="gray", **fonts),
            css=markdown.code_styles(),
            css_paths=[html.STATIC / f"{name}.css" for name in STYLES],
            head="".join(f"<script>{html.script(name)}</script>" for name in ("requests", "drafts")),
            auth=server.logins or None,
            auth_message=f"<b>Reflexion.</b> {SLOGAN}",
            app_kwargs={"routes": routes(server), "middleware": middleware},
            share=given.share,
            max_threads=web.THREADS,
            max_file_size=largest_upload,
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
    server.load_models()  # only now, as importing torch would hold up the page
    return app
