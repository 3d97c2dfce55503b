"""The card in the Lessons tab that teaches from a file, or reads an archive back in."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import gradio as gr

from reflexion_ui.core.errors import UnknownColumns
from reflexion_ui.files import ENCODINGS, read_bytes
from reflexion_ui.files.tables import Table, parse_table
from reflexion_ui.server import Server
from reflexion_ui.system import archive
from reflexion_ui.system.importing import totals
from reflexion_ui.ui import html
from reflexion_ui.ui.wiring import QUIET, TabState

LESSON_BYTES = 2000  # a lesson, with its embedding, takes far more room than its row
KINDS = "CSV, TSV, xlsx, JSON or JSONL, with columns for question and answer. Or an archive, or Open WebUI's feedback."


@dataclass
class Upload(TabState):
    """The last file. It is held, so that it can be read again with other columns or another encoding."""

    name: str = ""
    content: bytes = b""
    columns: list[str] = field(default_factory=list)
    """To choose from."""
    chosen: tuple[str | None, str | None] = None, None
    table: Table | None = None
    said: str = ""


class ImportCard:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._upload = gr.State(Upload())
        with gr.Column(elem_classes="card"):
            html.heading("Teach from a file", KINDS)
            encodings = [("Detect the encoding", ""), *((label, name) for name, label in ENCODINGS.items())]
            with gr.Row(elem_classes="controls"):
                self._encoding = gr.Dropdown(
                    encodings, value="", label="Encoding", show_label=False, container=False, filterable=False
                )
                self._button = gr.UploadButton("Choose a file", size="md")
            self._report = html.region("imported")

    def connect(self, tab: gr.Tab) -> list[Any]:
        """Returns the events after which the lessons may have changed."""
        events = [
            tab.select(lambda: None, **QUIET),
            self._button.upload(self._take, [self._upload, self._encoding, self._button], **QUIET),
            self._report.click(self._click, [self._upload, self._encoding], **QUIET),
        ]
        return [event.then(self._follow, self._upload, self._report, **QUIET) for event in events]

    def _take(self, upload: Upload, encoding: str, file: str) -> None:
        session = self._server.session()
        with upload.reporting(session), session.uploaded([file]) as (path,):
            session.jobs.forget_import()
            vars(upload).update(vars(Upload()))
            if (added := session.restore(path)) is not None:
                upload.said = archive.report(added)
                return
            session.admit_files(path)
            upload.name, upload.content = path.name, read_bytes(path)
            self._teach(upload, encoding)

    def _click(self, upload: Upload, encoding: str, event: gr.EventData) -> None:
        click, session = event._data, self._server.session()
        with upload.reporting(session):
            session.admit(*map(str, click.values()))
            if click["action"] == "stop" and session.jobs.teaching:
                session.jobs.teaching.stop()
            elif click["action"] in ("undo", "again"):
                session.system.curation.take_back(session.jobs.forget_import())
                upload.table, upload.said = None, "The import was undone" * (click["action"] == "undo")
                if click["action"] == "again":
                    upload.chosen = click.get("question"), click.get("answer")
                    self._teach(upload, encoding)

    def _teach(self, upload: Upload, encoding: str) -> None:
        try:
            table = parse_table(upload.name, upload.content, *upload.chosen, encoding or None)
        except UnknownColumns as error:
            upload.columns = error.columns
            raise
        session, texts = self._server.session(), [row.question + row.answer for row in table.rows]
        if table.feedback:
            upload.said, upload.content = table.feedback.report(session.system.triage.add(table.feedback.entries)), b""
            return
        session.admit(*texts, adds=sum(LESSON_BYTES + 2 * len(text) for text in texts), counted=False)
        session.jobs.teach(table.rows)
        upload.table = table

    def _follow(self, upload: Upload) -> Iterator[Any]:
        upload.follower = me = object()
        live = True
        while live and upload.follower is me:
            job = self._server.session().jobs.teaching
            live = bool(job and job.running)
            outcomes = job.results[0].outcomes if job and job.results else []
            yield html.render("imported", upload=upload, job=job, live=live, outcomes=outcomes, totals=totals(outcomes))
            time.sleep(0.3 if live else 0)
        yield gr.skip()
