"""JSON schemas of a log's topics. Viewers offer only the fields that a schema names."""

from collections.abc import Iterable

from trundle import codes, layouts
from trundle_host.common.json_type import Json
from trundle_host.log import model

BOOLEAN, INTEGER, NUMBER, STRING = (
    {"type": kind} for kind in ("boolean", "integer", "number", "string")
)


def object_of(**properties: Json) -> Json:
    """Foxglove needs `properties`, even where there are none."""
    return {"type": "object", "properties": properties}


def array_of(items: Json) -> Json:
    return {"type": "array", "items": items}


def _words(rows: Iterable[str]) -> Json:
    return object_of(**dict.fromkeys(" ".join(rows).split(), INTEGER))


def _entry(rows: Iterable[str]) -> Json:
    return object_of(tick=INTEGER, code=INTEGER, name=STRING, words=_words(rows), label=STRING)


# By topic: the schema's name, and the schema. BEGIN's words are the settings, which nobody plots.
SCHEMAS = {
    model.META_TOPIC: (
        "trundle.Meta",
        object_of(
            format=INTEGER,
            core_revision=INTEGER,
            where=STRING,
            title=STRING,
            real_drive=BOOLEAN,
            origin_m=array_of(NUMBER),
        ),
    ),
    model.COMMANDS_TOPIC: (
        "trundle.Command",
        _entry(row for code, row in layouts.COMMANDS.items() if code != codes.BEGIN),
    ),
    model.EVENTS_TOPIC: ("trundle.Event", _entry(layouts.EVENTS.values())),
    model.STATUS_TOPIC: (
        "trundle.Status",
        object_of(tick=INTEGER, board=STRING, words=_words([layouts.STATUS])),
    ),
    model.END_TOPIC: ("trundle.End", object_of(continued=BOOLEAN)),
}
