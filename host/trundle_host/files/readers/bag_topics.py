"""The messages of a ROS 1 or ROS 2 bag, as arrays of numbers."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from trundle_host.common import feedback
from trundle_host.common.file_uses import note_input
from trundle_host.common.names import listed
from trundle_host.common.text import quote, suggest
from trundle_host.errors import TrundleError
from trundle_host.files.bags import files_of_bag, message_types
from trundle_host.files.readers.bag_files import readable_paths
from trundle_host.files.readers.notes import Notes
from trundle_host.model.reckoning import Counts, Floats

if TYPE_CHECKING:
    from rosbags.highlevel import AnyReader

# From one message: rows of numbers, each with the name of the series that it belongs to.
Extract = Callable[[Any], Iterable[tuple[str, Sequence[float]]]]

_OTHER_CLOCK_S = 3600
_STEP_BACK_US = 200_000


class TopicSamples(NamedTuple):
    """Rows of numbers in order of time, with one row for each stamp."""

    t_us: Counts
    values: Floats


@contextmanager
def open_bag(path: Path) -> Iterator["Bag"]:
    types = message_types()
    from rosbags.highlevel import AnyReader

    if not path.exists():
        raise TrundleError(f"{path}: no such file")
    for file in files_of_bag(path):
        note_input(file)
    with TemporaryDirectory() as scratch:
        notes = Notes(path)
        paths = readable_paths(path, Path(scratch), notes)
        with _library_errors(path):
            reader = AnyReader(paths, default_typestore=types)
            reader.open()
        try:
            yield Bag(path, reader, notes)
        finally:
            reader.close()


class Bag:
    def __init__(self, path: Path, reader: "AnyReader", notes: Notes) -> None:
        self.path = path
        self.notes = notes
        self._reader = reader

    def topics(self, *kinds: str) -> list[str]:
        """The topics that hold messages of these types, such as "Imu"."""
        connections = (each for each in self._reader.connections if each.msgcount)
        return sorted({c.topic for c in connections if c.msgtype.rpartition("/")[2] in kinds})

    def topic(self, option: str, wanted: str, *kinds: str) -> str:
        """Find the topic that the user named, with or without its first slash."""
        topics = {topic.lstrip("/"): topic for topic in self.topics(*kinds)}
        if (found := topics.get(wanted.lstrip("/"))) is None:
            known = list(topics.values())
            hint = suggest(wanted, known) or (f"; it has {listed(known)}" if known else "")
            raise TrundleError(
                f"{self.path}: {option}: there is no topic {quote(wanted)} of {kinds[0]}{hint}"
            )
        return found

    def read(self, topics: Sequence[str], extract: Extract) -> dict[tuple[str, str], TopicSamples]:
        """Read these topics, keyed by topic and series.

        Times come from the headers, which say when each value was measured.
        """
        connections = [each for each in self._reader.connections if each.topic in topics]
        stamps: dict[tuple[str, str], array[int]] = defaultdict(lambda: array("q"))
        values: dict[tuple[str, str], array[float]] = defaultdict(lambda: array("d"))
        total = sum(each.msgcount for each in connections)
        with _library_errors(self.path), feedback.progress(f"Reading {topics[0]}", total) as done:
            for count, (source, got_ns, data) in enumerate(self._reader.messages(connections)):
                message: Any = self._reader.deserialize(data, source.msgtype)
                stamp_ns = message.header.stamp.sec * 10**9 + message.header.stamp.nanosec
                if not stamp_ns and got_ns > _OTHER_CLOCK_S * 10**9:
                    self.notes.add("has no stamp; the time of recording was taken", source.topic)
                    stamp_ns = got_ns
                for name, row in extract(message):
                    stamps[source.topic, name].append((stamp_ns + 500) // 1000)
                    values[source.topic, name].extend(row)
                done(count)
        return {key: self._in_order(key[0], stamps[key], values[key]) for key in stamps}

    def _in_order(self, topic: str, stamps: "array[int]", values: "array[float]") -> TopicSamples:
        if topic in self.topics("JointState", "Imu"):
            self._refuse_step_back(topic, np.array(stamps))
        t_us, first = np.unique(stamps, return_index=True)
        if len(t_us) < len(stamps):
            self.notes.add("of messages with one stamp, only the first was read", topic)
        if (np.diff(first) < 0).any():
            self.notes.add("out of order; sorted by time", topic)
        return TopicSamples(t_us, np.reshape(values, (len(stamps), -1))[first])

    def _refuse_step_back(self, topic: str, t_us: Counts) -> None:
        """A late message can be sorted in, but a clock that was set back gives some times twice."""
        behind = np.maximum.accumulate(t_us) - t_us > _STEP_BACK_US
        if (stays := behind[:-1] & behind[1:]).any():
            row = int(stays.argmax())
            raise TrundleError(
                f"{self.path}: {topic}: t = {t_us[row - 1] / 1e6:.3f} s: its clock steps back by "
                f"{(t_us[:row].max() - t_us[row]) / 1e6:.2f} s; replay only one side of that"
            )


@contextmanager
def _library_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Each storage and decompressor has errors of its own.
        cause = " ".join(str(error).split())[:160] or type(error).__name__
        raise TrundleError(f"{path}: cannot read the bag: {cause}") from None
