"""The state of each action, and when it may run beside the others and beside driving."""

import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from trundle_host.bridges.vda5050.actions import ActionContext, Cancelled, describe
from trundle_host.bridges.vda5050.messages import Action
from trundle_host.common.json_type import Json

CANCELLED = "cancelled"  # the result of an action that has obeyed a cancel

# This many ended instant actions stay in the state while no new order clears them.
_KEPT_INSTANT = 200


@dataclass(eq=False)
class Task:
    """One action of an order, or one instant action."""

    action: Action
    instant: bool = False
    work: Callable[[ActionContext], object] = field(default=lambda context: None, repr=False)
    status: str = "WAITING"
    result: str = ""
    if_cancelled: str = "FAILED"
    cancelled: threading.Event = field(default_factory=threading.Event, repr=False)

    @property
    def ended(self) -> bool:
        return self.status in ("FINISHED", "FAILED")

    def end(self, status: str, result: str = "") -> None:
        self.status, self.result = status, result

    def does(self, action: Action) -> bool:
        """Whether that is the same action, whatever its id."""
        own = self.action
        return (own.action_type, own.parameters) == (action.action_type, action.parameters)

    def state(self, action_id: str) -> Json:
        return {
            "actionId": action_id,
            "actionType": self.action.action_type,
            "actionStatus": self.status,
        } | ({"resultDescription": self.result} if self.result else {})


class _Worker(threading.Thread):
    """A daemon, so that an action that hangs cannot keep the program from ending."""

    def __init__(self, task: Task, context: ActionContext) -> None:
        super().__init__(name=f"action {task.action.action_type}", daemon=True)
        self.task = task
        self.context = context
        self.result: object = None
        self.error: BaseException | None = None

    def run(self) -> None:
        try:
            self.result = self.task.work(self.context)
        except BaseException as error:
            self.error = error


class Schedule:
    def __init__(
        self, new_context: Callable[[Task], ActionContext], on_end: Callable[[Task], None]
    ) -> None:
        # These are all the tasks that the state lists, by actionId. One task may have two ids.
        self.tasks: dict[str, Task] = {}
        self._new_context = new_context
        self._on_end = on_end
        self._due: list[Task] = []
        self._workers: list[_Worker] = []

    @property
    def active(self) -> list[Task]:
        """The tasks that are running, or that wait only for their turn."""
        return [*(worker.task for worker in self._workers), *self._due]

    @property
    def blocks_driving(self) -> bool:
        return any(task.action.blocks for task in self.active)

    def add(self, tasks: Iterable[Task]) -> None:
        self.tasks |= {task.action.action_id: task for task in tasks}
        self.remove([t for t in self.tasks.values() if t.instant and t.ended][:-_KEPT_INSTANT])

    def remove(self, tasks: Iterable[Task]) -> None:
        if gone := set(tasks):
            self.tasks = {name: task for name, task in self.tasks.items() if task not in gone}

    def trigger(self, tasks: Iterable[Task]) -> None:
        """Instant actions go ahead of the order's."""
        self._due = sorted([*self._due, *tasks], key=lambda task: not task.instant)

    def cancel(self, tasks: Iterable[Task], why: str, running_end_as: str = "FAILED") -> None:
        running = {worker.task for worker in self._workers}
        for task in tasks:
            if task in running:
                task.if_cancelled = running_end_as
                task.cancelled.set()
            elif task.status == "WAITING":
                task.end("FAILED", why)
        self._due = [task for task in self._due if not task.ended]

    def step(self, standing: bool, paused: bool) -> None:
        for worker in list(self._workers):
            worker.context.paused = paused and not worker.task.instant
            if not worker.is_alive():
                self._workers.remove(worker)
                self._conclude(worker)
        while self._due and self._may_start(self._due[0], standing, paused):
            task = self._due.pop(0)
            worker = _Worker(task, self._new_context(task))
            task.status = "RUNNING"
            self._workers.append(worker)
            worker.start()

    def _may_start(self, task: Task, standing: bool, paused: bool) -> bool:
        if (paused and not task.instant) or (task.action.blocks and not standing):
            return False
        together = [task, *(worker.task for worker in self._workers)]
        return len(together) == 1 or not any(each.action.runs_alone for each in together)

    def _conclude(self, worker: _Worker) -> None:
        task = worker.task
        if worker.error is None:
            task.end("FINISHED", "" if worker.result is None else str(worker.result))
        elif isinstance(worker.error, Cancelled):
            task.end(task.if_cancelled, CANCELLED if task.if_cancelled == "FAILED" else "")
        else:
            task.end("FAILED", describe(worker.error))
        self._on_end(task)
