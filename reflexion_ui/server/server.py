"""The state that all requests share: the models, the sessions, and who may connect."""

import contextlib
import os
import re
from dataclasses import replace
from html import escape
from pathlib import Path

import gradio as gr
from gradio.context import LocalContext

from reflexion_ui.core.settings import Settings
from reflexion_ui.errors import InputError, ModelError, ReflexionError
from reflexion_ui.models import background
from reflexion_ui.server import identity, messages, web, zero_gpu
from reflexion_ui.server.experiments import Experiments
from reflexion_ui.server.queue import FairQueue
from reflexion_ui.server.sessions import Session, Sessions
from reflexion_ui.store import damage
from reflexion_ui.store.backup import Backup
from reflexion_ui.system.engine import Engine, Listener, Status
from reflexion_ui.system.reflexion_system import ReflexionSystem

SPACE_BUCKET = Path("/data")
SITE = re.compile(r"https?://(\*\.)?[\w.-]+(:\d+)?", re.ASCII)
NOT_THE_OWNER = (
    "You come through a proxy or as another user of this computer, so you are a visitor with your own data. "
    "To reach the owner's from here, start the server with --auth and --owner."
)


class Server:
    def __init__(self, settings: Settings, host: str | None = None, listener: Listener | None = None) -> None:
        self.settings = settings
        self.host = host or os.environ.get("GRADIO_SERVER_NAME") or "127.0.0.1"
        self.public = settings.public or settings.share or identity.on_space() or not identity.is_loopback(self.host)
        self.logins = identity.logins(settings)
        self.framing_sites = _sites(settings.embed_in)
        self.has_chat_page = settings.chat_page or bool(self.framing_sites)
        bucket = settings.backup_dir
        if not bucket and identity.on_space() and SPACE_BUCKET.is_dir():
            bucket = SPACE_BUCKET
        workers = zero_gpu.in_workers if zero_gpu.present() else None
        self.loading = not workers
        """True from the start, since the page opens before `load_models` is called."""
        with contextlib.ExitStack() as stack:
            self._backup = stack.enter_context(Backup(settings.data_dir, bucket)) if bucket else None
            self._engine = Engine(settings, listener, FairQueue(settings.parallel), workers)
            if workers:  # they inherit the models
                self._engine.models()
                self._engine.encoder()
            self.owner = ReflexionSystem.of(settings, self._engine)
            self.sessions = stack.enter_context(contextlib.closing(Sessions(self.owner)))
            self.experiments = Experiments(self.owner)
            self.close = stack.pop_all().close

    def load_models(self) -> None:
        """Loads them in the background. A failure shows in the status."""

        def load() -> None:
            try:
                with contextlib.suppress(ReflexionError):
                    self._engine.load()
                    if self._engine.encoder.value:
                        self.owner.memory.classifiers().prepare()
            finally:
                self.loading = False
            if self._engine.judge.value:
                with contextlib.suppress(ReflexionError):  # the first question reports it
                    self._engine.warm_up(self.owner.store.user)

        if self.loading:
            background.start(load)

    def session(self) -> Session:
        """The session of whoever sent the request that is being handled."""
        request = LocalContext.request.get()
        try:
            name = identity.visitor(request, self.settings, self.public)
            return self.sessions.of(name, identity.member(request, self.settings))
        except ReflexionError as error:
            raise gr.Error(escape(messages.told(error, is_owner=False), quote=False), print_exception=False) from None

    def publishes(self, session: Session) -> bool:
        """Whether this is the owner, with anyone to publish for."""
        if not session.is_owner:
            return False
        if self.public or self.logins or self.has_chat_page or self.sessions.has_visitors:
            return True
        return any(key.role != "owner" for key in self.owner.keys.all())

    def reviews(self, session: Session) -> bool:
        return self.settings.review and not session.is_owner

    def status(self) -> Status:
        """The models' state. A visitor gets it without the details, which only the owner could act on."""
        status = self._engine.status()
        if self.session().is_owner:
            return status
        return Status(
            actor=replace(status.actor, advice="") if status.actor else None,
            judge=status.judge,
            progress=replace(status.progress, text="Preparing the model", step="") if status.progress else None,
            error=ModelError.for_visitors if status.error else "",
        )

    @property
    def owner_advice(self) -> str:
        """What to do if nobody can reach the owner's data on the page."""
        names = [name for name, _ in self.logins]
        if names and (self.settings.owner or self.settings.user) not in names:
            return (
                "No login is the owner, so the chats and lessons from before --auth are out of sight. They are safe: "
                f"to reach them, start again with --owner and a login's name, as in --owner {names[0]}."
            )
        if self.public and not names and not identity.on_space():
            return "Each browser is a visitor with its own data. To reach yours, add --auth and --owner."
        return ""

    @property
    def largest_upload(self) -> int | None:
        """The limit in bytes, if there is one. It leaves room for any archive that this server gives out."""
        return max(web.LARGEST_UPLOAD, 2 * self.owner.store.size()) if self.public or self.logins else None

    def login(self) -> str | None:
        return LocalContext.request.get().username

    def notices(self) -> list[str]:
        """What the caller should know about their data."""
        store = self.session().system.store
        found = [damage.notice(file) for file in store.damaged_files()]
        at_the_keyboard = not self.public and identity.is_direct(LocalContext.request.get())
        if at_the_keyboard and self.owner_advice and (self.owner.chats.all() or self.owner.lessons()):
            found.append(self.owner_advice)
        if not self.public and self.session().is_anonymous:
            found.append(NOT_THE_OWNER)
        if self._backup and self._backup.failing:
            found.append("The backup cannot be written at present, so a restart may lose your newest data.")
        elif identity.on_space() and not self._backup:
            found.append("This Space has no storage, so a restart erases your data. You can download it in Settings.")
        return found


def _sites(listed: str) -> list[str]:
    sites = [site.rstrip("/") for site in listed.replace(",", " ").split()]
    if wrong := [site for site in sites if not SITE.fullmatch(site)]:
        raise InputError(f"--embed-in cannot use {wrong[0]!r}. Name sites without a path, as in https://shop.example.")
    return sites
