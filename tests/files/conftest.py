import contextlib
import faulthandler
import io
import sys
import zipfile
from pathlib import Path

import openpyxl
import psutil
import pytest

from reflexion_ui.files.documents import read_document
from reflexion_ui.files.tables import read_table

FIXTURES = Path(__file__).parents[1] / "fixtures/documents"


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


@pytest.fixture
def read(saved):
    def read(content, name="faq.csv", **options):
        rows = read_table(saved(name, content), **options).rows
        return [row if row.problem else (row.question, row.answer) for row in rows]

    return read


@pytest.fixture
def passages(saved):
    return lambda name, content: [(one.place, one.text) for one in read_document(saved(name, content)).passages]


@pytest.fixture
def capped():
    """A minute, against hangs, and on Linux 512 MB more than the process has now."""
    with contextlib.ExitStack() as stack:
        faulthandler.dump_traceback_later(60, exit=True, file=sys.__stderr__)
        stack.callback(faulthandler.cancel_dump_traceback_later)
        if sys.platform == "linux":
            process = psutil.Process()
            soft, hard = process.rlimit(psutil.RLIMIT_DATA)
            process.rlimit(psutil.RLIMIT_DATA, (process.memory_info().data + 512 * 2**20, hard))
            stack.callback(process.rlimit, psutil.RLIMIT_DATA, (soft, hard))
        yield


def xlsx(rows, change=lambda sheet: None):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    change(book.active)
    book.save(content)
    return content.getvalue()


def parts(content):
    with zipfile.ZipFile(io.BytesIO(content)) as package:
        return {name: package.read(name) for name in package.namelist()}


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as package:
        for name, inner in files.items():
            package.writestr(zipfile.ZipInfo(name), inner, zipfile.ZIP_DEFLATED)
    return content.getvalue()


def docx(*blocks, **others):
    """Of paragraphs, headings as (level, text), tables as lists of rows, and XML. `others` are parts, like footer."""

    def xml(block):
        if isinstance(block, list):
            rows = ("".join(f"<w:tc>{xml(cell)}</w:tc>" for cell in row) for row in block)
            return f"<w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in rows)}</w:tbl>"
        level, text = block if isinstance(block, tuple) else (0, block)
        style = f'<w:pPr><w:outlineLvl w:val="{level - 1}"/></w:pPr>' if level else ""
        return text if text.startswith("<w:") else f"<w:p>{style}<w:r><w:t>{text}</w:t></w:r></w:p>"

    schemas = "http://schemas.openxmlformats.org"
    kinds = f"{schemas}/officeDocument/2006/relationships"
    spaces = (
        f'xmlns:w="{schemas}/wordprocessingml/2006/main" xmlns:r="{kinds}" '
        f'xmlns:m="{schemas}/officeDocument/2006/math" xmlns:v="urn:schemas-microsoft-com:vml"'
    )

    def relations(targets):
        each = (
            f'<Relationship Id="{kind}" Type="{kinds}/{kind}" Target={target}/>' for kind, target in targets.items()
        )
        return f'<Relationships xmlns="{schemas}/package/2006/relationships">{"".join(each)}</Relationships>'

    def part(kind, inner):
        root = {"header": "hdr", "footer": "ftr"}.get(kind, kind)
        return f"<w:{root} {spaces}>{inner}</w:{root}>"

    margins = "".join(f'<w:{one}Reference w:type="default" r:id="{one}"/>' for one in others if one.endswith("er"))
    body = f"<w:body>{''.join(map(xml, blocks))}<w:sectPr>{margins}</w:sectPr></w:body>"
    link = {"hyperlink": '"https://example.org/book" TargetMode="External"'}
    return zipped(
        {
            "[Content_Types].xml": f'<Types xmlns="{schemas}/package/2006/content-types">'
            '<Default Extension="xml" ContentType="application/xml"/></Types>',
            "_rels/.rels": relations({"officeDocument": '"word/document.xml"'}),
            "word/_rels/document.xml.rels": relations(link | {kind: f'"{kind}.xml"' for kind in others}),
            "word/document.xml": part("document", body),
            **{f"word/{kind}.xml": part(kind, xml(inner)) for kind, inner in others.items()},
        }
    )
