"""A document, in passages."""

from reflexion_ui.core.record import Entity, Record


class Passage(Record, frozen=True):
    document: str
    place: str = ""
    """A page or a heading."""
    text: str

    @property
    def citation(self) -> str:
        return ", ".join(filter(None, [self.document, self.place]))


class Overruled(Record, frozen=True):
    """A document's sentence that a lesson goes against."""

    lesson_id: str
    citation: str
    text: str


class Document(Entity, frozen=True):
    name: str
    passages: tuple[Passage, ...]
    notes: tuple[str, ...] = ()
    """What the reader guessed or left out, such as pages that gave no text. The person is shown these."""
    published: bool = False
    """The owner lets every visitor's questions draw on it."""
