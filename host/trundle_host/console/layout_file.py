"""The one file that the console may write, and the form in which a page edits it."""

import json
from hashlib import sha256
from pathlib import Path

from trundle_host.common import feedback
from trundle_host.common.json_type import Json
from trundle_host.errors import TrundleError
from trundle_host.files.outputs import replacing
from trundle_host.layouts import Layout, read_layout
from trundle_host.layouts.layout import format_of, keep_comments
from trundle_host.settings import Settings

# A page gets these as text, because JavaScript would round a large whole number in them.
_SEALED = ("source", "actions")


class LayoutFile:
    """The file need not exist yet. Without one, a layout can only be downloaded."""

    def __init__(
        self,
        path: Path | None,
        vehicle_type: str | None = None,
        level: str | None = None,
        writable: bool = True,
    ) -> None:
        self._path = path
        self._vehicle_type, self._level = vehicle_type, level
        self.writable = writable and path is not None
        if path and not path.exists():
            format_of(path)
            if not path.parent.is_dir():
                raise TrundleError(f"{path}: there is no folder {path.parent}")
            feedback.warn(f"{path}: does not exist yet, so the layout starts empty")

    def read(self, settings: Settings) -> Layout:
        if self._path is None or not self._path.exists():
            return Layout()
        return read_layout(self._path, settings, vehicle_type=self._vehicle_type, level=self._level)

    def for_page(self, settings: Settings) -> Json:
        revision, layout = self._revision(), self.read(settings).as_json()
        return {
            "sealed": json.dumps({key: layout.pop(key) for key in _SEALED}),
            "layout": layout,
            "revision": revision,
            "name": self._path.name if self._path else "",
            "path": str(self._path.resolve()) if self._path else "",
            "writable": self.writable,
        }

    def save(self, layout: Layout, revision: str) -> str:
        """Save the layout, and return the file's new revision.

        `revision` is the one that the page last read.
        """
        if self._path is None or not self.writable:
            raise TrundleError("the console was given no layout file; download the layout instead")
        # A name in .json may hold either format, and converting would lose the unknown keys.
        text = layout.as_text(layout.source.format if layout.source else format_of(self._path))
        with replacing(self._path) as partial:
            if self._revision() != revision:
                raise TrundleError(
                    f"{self._path.name} has been changed elsewhere since this page read it; "
                    "download your version, or discard your changes"
                )
            partial.write_text(text, "utf-8")
            keep_comments(self._path)
        return self._revision()

    def _revision(self) -> str:
        path = self._path
        return sha256(path.read_bytes()).hexdigest() if path and path.is_file() else ""


def layout_from_page(layout: Json, sealed: str = "{}") -> Layout:
    return Layout.from_json(layout | json.loads(sealed))
