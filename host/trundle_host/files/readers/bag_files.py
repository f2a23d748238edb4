"""Recovers the files of a bag whose recorder did not end properly."""

from contextlib import suppress
from pathlib import Path

from mcap.records import Channel, Message, Schema
from mcap.stream_reader import StreamReader
from mcap.writer import CompressionType, Writer

from trundle_host.errors import TrundleError
from trundle_host.files.bags import storage_files
from trundle_host.files.readers.notes import Notes
from trundle_host.log.container import is_closed

_LARGEST_RECORD = 1 << 29


def readable_paths(path: Path, scratch: Path, notes: Notes) -> list[Path]:
    """Paths that the library can open.

    A cut-off file is copied to `scratch` as far as it goes, and the original is left alone.
    """
    files = storage_files(path) if path.is_dir() else [path]
    cut = [file for file in files if file.suffix == ".mcap" and not _has_footer(file)]
    if path.is_dir() and not (path / "metadata.yaml").is_file():
        notes.add("has no metadata.yaml, so each of its files was read")
    elif not cut:
        return [path]
    for file in cut:
        if not _copy_messages(file, scratch / file.name):
            raise TrundleError(
                f"{file}: cannot read the bag: it is cut off before its first message"
            )
        notes.add("has no footer, so it was read as far as it goes", file.name)
    return [scratch / file.name if file in cut else file for file in files]


def _has_footer(file: Path) -> bool:
    with file.open("rb") as data:
        return is_closed(data)


def _copy_messages(source: Path, target: Path) -> int:
    """Copy the messages other than images, scans and maps, and return their number."""
    schemas: dict[int, int] = {}
    channels: dict[int, int] = {}
    count = 0
    with source.open("rb") as given, target.open("wb") as copy:
        writer = Writer(copy, compression=CompressionType.ZSTD)
        writer.start(profile="ros2")
        records = StreamReader(given, record_size_limit=_LARGEST_RECORD).records
        while True:
            record = None
            # The parser and each decompressor raise errors of their own at a cut.
            with suppress(Exception):
                record = next(records)
            match record:
                case None:
                    break
                case Schema() if record.id not in schemas and _is_read(record.name):
                    schemas[record.id] = writer.register_schema(
                        record.name, record.encoding, record.data
                    )
                case Channel() if record.id not in channels and record.schema_id in schemas:
                    channels[record.id] = writer.register_channel(
                        record.topic,
                        record.message_encoding,
                        schemas[record.schema_id],
                        record.metadata,
                    )
                case Message() if record.channel_id in channels:
                    channel = channels[record.channel_id]
                    writer.add_message(channel, record.log_time, record.data, record.publish_time)
                    count += 1
        writer.finish()  # type: ignore[no-untyped-call]
    return count


def _is_read(kind: str) -> bool:
    return not kind.endswith(("Image", "PointCloud2", "LaserScan", "OccupancyGrid"))
