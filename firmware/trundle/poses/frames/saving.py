"""`Frames` in a file of `trundle.poses.archive`."""

from trundle.compat import TYPE_CHECKING
from trundle.poses import archive, transform
from trundle.poses.moving import Moving, Retention
from trundle.poses.sources import Fixed

if TYPE_CHECKING:
    from trundle.poses.archive import Reader, Writer
    from trundle.poses.frames.tree import Tree
    from trundle.poses.sources import Source


def save(path: object, tree: "Tree", retention: Retention) -> None:
    def fill(writer: "Writer") -> None:
        writer.integers(retention.words)
        for frame in sorted(tree.sources):
            writer.text(frame)
            writer.text(tree.parents[frame])
            _write_source(writer, tree.sources[frame], retention)

    archive.write(path, "Frames", fill)


def load(path: object, tree: "Tree") -> Retention:
    """Into an empty tree."""

    def build(reader: "Reader") -> Retention:
        retention = Retention(reader.integers())
        while reader.left:
            frame, parent = reader.text(), reader.text()
            tree.check_parent(frame, parent)
            tree.sources[frame], tree.parents[frame] = _read_source(reader), parent
        return retention

    return archive.read(path, {"Frames": build})


def _write_source(writer: "Writer", source: "Source", usual: Retention) -> None:
    if source.fixed:
        writer.text("fixed")
        if isinstance(source, Fixed):
            writer.integers(source.words)
        else:
            writer.integers(transform.to_words(source.at(0)[1] or ()))
        return
    moving = source if isinstance(source, Moving) else _copied(source, usual)
    writer.text("moving")
    moving.write(writer)


def _read_source(reader: "Reader") -> "Source":
    if reader.text() == "fixed":
        return Fixed(reader.integers())
    return Moving.read(reader)


def _copied(source: "Source", usual: Retention) -> Moving:
    samples = list(source.samples())
    gap_us = -1 if source.gap_us is None else source.gap_us
    moving = Moving(Retention([len(samples) or 1, -1, gap_us, 0, usual.error_um, usual.error_urad]))
    for time_us, pose in samples:
        moving.push(time_us, transform.to_words(pose))
    return moving
