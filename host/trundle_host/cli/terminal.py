"""Everything that is shown in a terminal. Users' text passes through here as text."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.table import Table
from rich.text import Text

from trundle_host.common import feedback
from trundle_host.common.escaping import safe

# Markup is off, so a node called "[red]" stays that. Pass `style=` or a `Text` for colour.
console = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
errors = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)

_WIDEST_TABLE = 1000


def say(text: object = "", style: str | None = None) -> None:
    console.print(safe(text), style=style)


def warn(text: object) -> None:
    """A remark on standard error, so that it never spoils `--json`."""
    errors.print(safe(text), style="yellow")


def print_json(value: object) -> None:
    sys.stdout.write(json.dumps(value, indent=2, allow_nan=False) + "\n")


def print_table(
    headings: Sequence[str], rows: Iterable[Sequence[object]], right: Sequence[int] = ()
) -> None:
    """Plain columns, those in `right` flush right. A `Text` cell keeps its style."""
    table = Table(box=None, pad_edge=False, header_style="dim", show_header=any(headings))
    for index, heading in enumerate(headings):
        table.add_column(heading, justify="right" if index in right else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(safe(cell), style=getattr(cell, "style", "")) for cell in row))
    # A pipe has no width to wrap to, and scripts want a row on one line.
    options = (
        console.options if console.is_terminal else console.options.update_width(_WIDEST_TABLE)
    )
    for line in console.render_lines(table, options, pad=False):
        text = Text.assemble(*((segment.text, segment.style or "") for segment in line))
        text.rstrip()
        console.print(text)


@contextmanager
def progress(description: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """A bar on standard error, where that is a terminal. Call the result with the amount done."""
    if not errors.is_terminal:
        yield lambda done: None
        return
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    label = TextColumn("{task.description}", markup=False)
    columns = (label, BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    with Progress(*columns, console=errors, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(safe(description), total=total)
        yield lambda done: bar.update(task, completed=done)


class Terminal(feedback.Listener):
    """Shows what the layers under the verbs have to tell."""

    say = staticmethod(say)
    warn = staticmethod(warn)
    progress = staticmethod(progress)

    def ask(self, question: str) -> str:
        """Raises EOFError where nobody is there to answer."""
        console.print(question, end=" ", style="bold")
        return input()
