"""Keeping a tab's work in the browser, since a reload starts a new kernel.

``static/js/keeper.js`` is the other half. It stores each draft, and lists recent work.
"""

import hashlib
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, Generic, NamedTuple, TypeVar

from causalprism import limits
from causalprism.errors import InputError
from causalprism.formats.sources import Upload
from causalprism_widgets.store import Version, WorkStore
from causalprism_widgets.view import View

T = TypeVar("T")


class Draft(NamedTuple):
    title: str
    """Its name in the list of recent work."""
    text: str
    """All of the work but its files. Later releases must go on reading it."""
    files: Mapping[str, Upload] = MappingProxyType({})
    """By their roles. The browser stores each once, however often the text changes."""


class KeepingView(View, Generic[T]):
    """A panel whose template calls ``parts.history(panel)``: undo, redo and recent work."""

    store: WorkStore[T]
    kept_as: str
    """Keeps this tab's drafts apart from those of the others."""
    keeps_draft = False
    _digests: Mapping[Upload, str] = MappingProxyType({})

    def draft(self) -> Draft:
        """The work as it stands. This is called each time the panel is drawn."""
        raise NotImplementedError

    def restored(self, text: str, files: Mapping[str, Upload]) -> T:
        """The value that a draft holds. Files that were too large to keep are missing."""
        raise NotImplementedError

    def kept(self) -> dict[str, Any] | None:
        """What the browser should keep. Until something changes, it keeps what it had."""
        if not self.store.is_touched:
            return None
        title, text, files = self.draft()
        small = {role: one for role, one in files.items() if len(one.data) <= limits.KEPT_BYTES}
        self._digests = {
            file: self._digests.get(file) or hashlib.sha256(file.data).hexdigest()
            for file in small.values()
        }
        return {
            "work": self.store.present.work,
            "isEdited": self.store.present.is_edited,
            "title": title,
            "text": text,
            "files": {role: [file.name, self._digests[file]] for role, file in small.items()},
            "tooLarge": [file.name for role, file in files.items() if role not in small],
        }

    def on_kept_file(self, digest: str) -> Upload | None:
        return next((file for file, own in self._digests.items() if own == digest), None)

    def on_restore(
        self, draft: str, work: str = "restored", is_edited: bool = True, **files: Upload
    ) -> None:
        try:
            value = self.restored(draft, files)
        except InputError as fault:
            raise InputError(f"The work in this browser could not be restored. {fault}") from fault
        self.store.resume(Version(value, work, is_edited), can_undo=self.store.is_touched)

    def on_undo(self) -> None:
        self.store.undo()

    def on_redo(self) -> None:
        self.store.redo()
