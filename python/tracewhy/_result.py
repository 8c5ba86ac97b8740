"""What every function returns."""

import json
from functools import cached_property
from typing import Any

from tracewhy._errors import InputError
from tracewhy._native import Answer

Json = dict[str, Any]
WIDTH = 100


class _Kept:
    """An answer in all its formats, which can be pickled. Its text keeps one width."""

    def __init__(self, answer: "Answer | _Kept") -> None:
        self.notes: list[tuple[str, str]] = answer.notes
        self.status: int = answer.status
        self._json: str = answer.json()
        self._text: str = answer.text(WIDTH)
        self._html: str | None = answer.html()
        self._markdown: str | None = answer.markdown()

    def json(self) -> str:
        return self._json

    def text(self, _width: int) -> str:
        return self._text

    def html(self) -> str | None:
        return self._html

    def markdown(self) -> str | None:
        return self._markdown


class Result:
    """A command's result. The keys of its JSON are also its attributes and items."""

    def __init__(self, answer: Answer | _Kept, scratch: str = "") -> None:
        self._answer = answer
        self._scratch = scratch

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (_Kept(self._answer), self._scratch)

    def _tidy(self, text: str) -> str:
        """Without the temporary folder of inputs that were not files."""
        return text.replace(self._scratch, "") if self._scratch else text

    def to_dict(self) -> Json:
        """What the command prints with `--json`."""
        text = self._answer.json()
        scratch = json.dumps(self._scratch, ensure_ascii=False)[1:-1]
        document: Json = json.loads(text.replace(scratch, "") if scratch else text)
        return document

    def to_text(self, width: int = WIDTH) -> str:
        """What the command prints in a terminal."""
        return self._tidy(self._answer.text(width))

    def to_html(self) -> str:
        """The self-contained page of `--html`."""
        return self._format("page", self._answer.html())

    def to_markdown(self) -> str:
        """The summary of `--markdown`."""
        return self._format("Markdown", self._answer.markdown())

    def _format(self, name: str, text: str | None) -> str:
        if text is None:
            raise InputError(f"this result has no {name}", "use to_text() or to_dict()")
        return self._tidy(text)

    @property
    def passed(self) -> bool:
        """False where a gate tripped, and the command would exit with 1."""
        return self._answer.status == 0

    @property
    def warnings(self) -> list[str]:
        """What the reader should know, such as records that were skipped."""
        return [self._tidy(text) for label, text in self._answer.notes if label == "warning"]

    @cached_property
    def _document(self) -> Json:
        return self.to_dict()

    def __getitem__(self, key: str) -> Any:
        return self._document[key]

    def __contains__(self, key: str) -> bool:
        return key in self._document

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._document:
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
        return self._document[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._document]

    def __repr__(self) -> str:
        return self.to_text().rstrip()

    def _repr_html_(self) -> str | None:
        """In a frame, so that the page's style and the notebook's stay apart."""
        from html import escape

        page = self._answer.html()
        if page is None:
            return None
        style = "width: 100%; height: 45em; border: 0; resize: vertical"
        return f'<iframe sandbox style="{style}" srcdoc="{escape(self._tidy(page))}"></iframe>'
