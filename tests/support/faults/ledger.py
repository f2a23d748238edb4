"""Holds what the hosts asked and were told against what the board did."""

from collections import Counter

from trundle import codes
from trundle.link import wire
from trundle_host.wire import records
from trundle_host.wire.session import Session

_FIELDS = ("faults", "v_um_s", "w_urad_s", "x_um", "y_um", "heading_urad", "path_error_um")
_HANDOVER = (
    codes.RESTORE_LATCHES,
    codes.SET_FOOTPRINT,
    codes.LIMIT_SPEED,
    codes.LIMIT_ACCELERATION,
    codes.EXPECT_FIXES,
    codes.RESTORE_CALIBRATION,
    codes.RESTORE_ESTIMATE,
)


class Ledger:
    def __init__(self):
        self.owed = Counter()  # asked for, and not yet applied
        self.ticks = {}
        self.handover = ()

    def note_tick(self, now_us, core, command):
        # Straight after a BEGIN, the board gives the new core what the old one knew, in this order.
        if command and command[0] in self.handover:
            self.handover = self.handover[self.handover.index(command[0]) + 1 :]
            command_was_sent = False
        else:
            self.handover = _HANDOVER if command == (codes.BEGIN,) else ()
            command_was_sent = bool(command)
        if command_was_sent:
            assert self.owed[command] > 0, f"{command} was applied twice, or never sent"
            self.owed[command] -= 1
        self.ticks[now_us] = command, [getattr(core, name) for name in _FIELDS]

    def check_record(self, record, request):
        tick = records.tick_of(record)
        command = _key(records.command_of(record))
        told = command, [tick[name] for name in _FIELDS]
        assert self.ticks.pop(tick["now_us"], None) == told, f"a false or repeated record: {tick}"
        if request:
            assert command == _key(records.words_of(request.body)), "answers another request"


class AuditedSession(Session):
    def __init__(self, world):
        super().__init__(world)
        self.ledger = world.referee.ledger

    def submit(self, request):
        self.ledger.owed[_key(records.words_of(request.body))] += 1
        return super().submit(request)

    def _handle(self, record, now_s):
        in_flight = list(self._in_flight)
        super()._handle(record, now_s)
        request = next((each for each in in_flight if each.answer is record), None)
        if record[2] in (wire.RECORD_TICK, wire.RECORD_ANSWER):
            self.ledger.check_record(record, request)
        if request:
            mangled = (codes.REFUSED_MALFORMED, codes.REFUSED_OUT_OF_ORDER)
            assert request.refusal not in mangled, f"{records.words_of(request.body)} came mangled"


def _key(words):
    """The board fills in some of BEGIN's words."""
    return words[:1] if words and words[0] == codes.BEGIN else words
