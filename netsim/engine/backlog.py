"""The requests of one flow. They wait behind each other, so that nobody else waits behind them."""

from collections import OrderedDict

from netsim.engine.agenda import Agenda, Task
from netsim.engine.memories import MemoryPool
from netsim.paths import Plan


class Backlog:
    """Lets requests in as they arrived: one for each lane that is the flow's, and at least one."""

    def __init__(self, agenda: Agenda, pool: MemoryPool) -> None:
        self._agenda = agenda
        self._pool = pool
        self._waiting: OrderedDict[Task, None] = OrderedDict()
        self._admitted: set[Task] = set()
        self._plan: Plan | None = None

    def join(self, request: Task) -> None:
        if self._admitted:
            self._waiting[request] = None
            self._admit()
        else:
            self._admitted.add(request)

    def holds_back(self, request: Task) -> bool:
        return request in self._waiting

    def follow(self, plan: Plan) -> None:
        """Take this to be the flow's route."""
        self._plan = plan
        if self._waiting:
            self._admit()

    def leave(self, request: Task) -> None:
        self._waiting.pop(request, None)
        self._admitted.discard(request)
        if self._waiting:
            self._admit()

    def _admit(self) -> None:
        while self._waiting and (not self._admitted or len(self._admitted) < self._room()):
            request, _ = self._waiting.popitem(last=False)
            self._admitted.add(request)
            self._agenda.mark(request)

    def _room(self) -> int:
        return self._pool.room_for(self._plan, self) if self._plan else 1
