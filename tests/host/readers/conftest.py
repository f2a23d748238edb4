from dataclasses import dataclass

import pytest

from trundle_host.files.readers.routes import read_route


@dataclass
class Read:
    nodes: list
    said: str

    def each(self, *fields):
        rows = [tuple(getattr(node, field) for field in fields) for node in self.nodes]
        return rows if len(fields) > 1 else [row[0] for row in rows]


@pytest.fixture
def route(tmp_path, caplog):
    """A route file's nodes, and the warnings that reading it gave."""

    def route(content, *ends, **options):
        path = tmp_path / "route.txt"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        caplog.clear()
        return Read(read_route(path, *ends, **options).nodes, "\n".join(caplog.messages))

    return route
