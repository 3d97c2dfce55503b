"""The part of the Lessons tab that teaches from a file, restores an archive, and undoes either."""

from dataclasses import dataclass, field
from typing import Any

import gradio as gr

from reflexion_ui.errors import UnknownColumns
from reflexion_ui.files import ENCODINGS, read_bytes
from reflexion_ui.files.tables import Table, parse_table
from reflexion_ui.server import Server
from reflexion_ui.server.sessions import Session
from reflexion_ui.system import archive, importing
from reflexion_ui.ui import html
from reflexion_ui.ui.wiring import ONCE, QUIET, Costly, Frame, TabState

LESSON_BYTES = 2000  # a lesson, with its embedding, takes far more room than its row


@dataclass
class Upload(TabState):
    """The last file. It is held, so that it can be read again with other columns or another encoding."""

    name: str = ""
    content: bytes = b""
    columns: list[str] = field(default_factory=list)
    """The table's columns, if the person has to choose among them."""
    table: Table | None = None
    said: str = ""

    def clear(self) -> None:
        self.name, self.content, self.columns, self.table, self.said = "", b"", [], None, ""


class Importer:
    def __init__(self, server: Server, buttons: list[gr.UploadButton]) -> None:
        self._server, self._buttons = server, buttons
        self.upload = gr.State(Upload())
        with gr.Column(elem_id="importing", elem_classes="card"):
            self.report = html.region("imported")
            with gr.Row(elem_id="read-again", elem_classes="controls"):
                self._columns = [
                    gr.Dropdown(label=f"{name} column", filterable=False, visible=False)
                    for name in ("Question", "Answer")
                ]
                encodings = [("Detect it", ""), *((label, name) for name, label in ENCODINGS.items())]
                self._encoding = gr.Dropdown(encodings, value="", label="Encoding", filterable=False)
                self._again = html.button("Read it again")

    def connect(self, history: gr.HTML) -> list[Any]:
        """Returns the events after which the lessons may have changed."""
        choices = [*self._columns, self._encoding]
        return [
            *(button.upload(self._take, [self.upload, button], choices, **QUIET) for button in self._buttons),
            self._again.click(self._read_again, [self.upload, *choices], self._columns, **ONCE),
            gr.on([self.report.click, history.click], self._click, self.upload, **QUIET),
        ]

    def draw(self, session: Session, upload: Upload) -> Costly:
        job = session.jobs.teaching

        def render() -> str:
            outcomes = job.results[0].outcomes if job and job.results else []
            return html.render("imported", upload=upload, job=job, outcomes=outcomes, totals=importing.totals(outcomes))

        return Costly((job.running, job.share) if job else None, render)

    def _take(self, upload: Upload, file: str) -> Frame:
        session = self._server.session()
        with upload.reporting(session), session.uploaded([file]) as (path,):
            session.jobs.forget_import()
            upload.clear()
            if (added := session.restore(path)) is not None:
                upload.said = archive.report(added)
            else:
                session.admit_files(path)
                upload.name, upload.content = path.name, read_bytes(path)
                _teach(session, upload)
        return self._offer_columns(upload) | {self._encoding: ""}

    def _read_again(self, upload: Upload, question: str | None, answer: str | None, encoding: str) -> Any:
        """Takes back what the last reading added, and reads the file anew."""
        offered = upload.columns
        with upload.reporting(session := self._server.session()):
            session.admit()
            noted = session.jobs.forget_import()
            if noted and noted.name == upload.name:
                session.system.imports.undo(noted.id)
            upload.table = None
            _teach(session, upload, question, answer, encoding or None)
        return gr.skip() if upload.columns == offered else self._offer_columns(upload)

    def _click(self, upload: Upload, event: gr.EventData) -> None:
        click, session = event.fields, self._server.session()
        if click["action"] not in ("close", "undo_import", "stop_import"):
            return
        with upload.reporting(session):
            session.admit()
            if click["action"] == "stop_import" and session.jobs.teaching:
                session.jobs.teaching.stop()
                return
            session.jobs.forget_import()
            upload.clear()
            if click["action"] == "undo_import":
                session.system.imports.undo(click["id"])
                upload.said = "The import was undone"

    def _offer_columns(self, upload: Upload) -> Frame:
        guesses = [*upload.columns, None, None]
        return {
            box: gr.Dropdown(upload.columns, value=guess, visible=bool(upload.columns))
            for box, guess in zip(self._columns, guesses, strict=False)
        }


def _teach(session: Session, upload: Upload, *how_to_read: str | None) -> None:
    try:
        table = parse_table(upload.name, upload.content, *how_to_read)
    except UnknownColumns as error:
        upload.columns = error.columns
        raise
    if table.feedback:
        added = importing.add_feedback(session.system, table.feedback.entries, upload.name)
        upload.said, upload.content = table.feedback.report(added), b""
        return
    texts = [row.question + row.answer for row in table.rows]
    session.admit(*texts, adds=sum(LESSON_BYTES + 2 * len(text) for text in texts), counted=False)
    session.jobs.teach(table.rows, upload.name)
    upload.table = table
