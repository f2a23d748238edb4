"""A host that sends anything, to a board of any legal settings, whose encoders say anything.

Most of what it sends is nearly right, so that the robot gets far enough to meet the rest.
"""

import math
import random
import signal
import struct
from contextlib import suppress

from support.file_fuzzer import CPU_S_EACH, out_of_time
from support.limits import Limits
from support.taped import WRAP, TapedBoard
from trundle import codes, layouts
from trundle.link import query_codes, wire
from trundle_host.errors import TrundleError
from trundle_host.settings import Settings, load_settings
from trundle_host.wire.channel import seal
from trundle_host.wire.session import Request, Session

EDGES = [0, 1, 2, 100, 101, 1000, 10**6, 3_141_593, 6_283_185, 10**8, 5 * 10**8, 2**29, WRAP - 1]
_TICKS = 400
_MOST_DRAWS = 5000
_QUERY_WORDS = (0, 2, 3, 2, 5, 3, 1, 10, 3, 10, 4, 4, 0, 2, 1)
_BARE_SHARE = 0.2
_MEMORY = ("loop.queue_nodes", "history.recent_poses", "history.trail_bytes")


def any_settings(chance):
    """Some keys at the ends of their ranges, or anywhere between."""
    share = chance.choice([0, 0.1, 0.4, 1])
    for _ in range(_MOST_DRAWS):
        overrides = ["motor.baud=4000000", f"corner.fallback={chance.choice(['auto', 'chord'])}"]
        overrides += ["motor.driver=pwm"] * (chance.random() < _BARE_SHARE)
        for name, (least, most, kind) in RANGES.items():
            if chance.random() < share:
                most = 4 * least if name in _MEMORY else most
                between = max(least, most * math.exp(-chance.uniform(0, 7)))
                overrides.append(f"{name}={kind(chance.choice([least, most, between]))}")
        with suppress(TrundleError):
            return load_settings(None, overrides), overrides
    raise AssertionError(f"no settings are accepted, such as {overrides}")


def _ranges():
    ranges = {}
    for section, table in Settings.model_fields.items():
        for key, field in table.annotation.model_json_schema()["properties"].items():
            field = field.get("anyOf", [field])[0]
            least, most = (
                field.get(a, field.get(b)) for a, b in (("minimum", "ge"), ("maximum", "le"))
            )
            if most is not None and section not in ("sim", "motor"):
                kind = int if field["type"] == "integer" else float
                ranges[f"{section}.{key}"] = least, most, kind
    return ranges


RANGES = _ranges()


class Fuzzer(TapedBoard):
    def __init__(self, seed):
        self.seed = seed
        self.chance = chance = random.Random(seed)
        settings, self.overrides = any_settings(chance)
        super().__init__(settings, WRAP - chance.randrange(1, 10**6))
        self.robot.lag_s, self.robot.delay_us = settings.robot.motor_lag_s, 0
        self.config = settings.config()
        self.wildness = chance.choice([0.002, 0.02, 0.2])
        self.talk = chance.choice([0.1, 0.5, 1])
        self.scale_um = chance.choice([10**3, 10**5, 10**6, 10**6, 5 * 10**8])
        self.core = None
        self.index = 0
        self.place = [0, 0]
        self.marker = [0, 0, 0]
        self.moving_ticks = 0
        self.refusals = set()

    def run(self):
        signal.signal(signal.SIGVTALRM, out_of_time)
        signal.setitimer(signal.ITIMER_VIRTUAL, CPU_S_EACH)  # so that an endless loop is a failure
        try:
            return self.talk_on()
        except Exception as error:
            error.add_note(f"In Fuzzer({self.seed}).run(), with {' '.join(self.overrides)}")
            raise
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)

    def talk_on(self):
        chance = self.chance
        session = Session(self)
        session.greet()
        self.ask(session, self.begin())
        while len(self.steps) < _TICKS:
            if chance.random() > self.talk:
                session.pump()
            elif self.wild():
                self.garble(session)
            else:
                self.ask(session, self.command())
        return self

    def ask(self, session, words):
        words = [self.word() if self.wild() else max(-WRAP, min(word, WRAP - 1)) for word in words]
        if self.wild():
            words = [*words, self.word()][: self.chance.randint(1, len(words) + 1)]
        refusal = self.answer(session, Request.command(words))
        if not refusal and words[0] == codes.NODE:
            self.index, *self.place = words[1] + 1, *words[2:4]
        elif not refusal and words[0] in (codes.ROUTE, codes.REPLACE):
            self.index = words[-1] + 1 if words[1:] else 0
            self.place = [self.loop.core.x_um, self.loop.core.y_um]

    def answer(self, session, request):
        session.submit(request)
        for _ in range(_TICKS):
            session.pump()
            if request.answer is not None:
                self.refusals.add(request.refusal)
                return request.refusal
        raise AssertionError(f"no answer to {request}")

    def garble(self, session):
        """Sound frames of nonsense. A hello then takes the board back, whatever they did."""
        chance = self.chance
        ticks = [
            struct.pack(
                f"<BB{3 + len(words)}i",
                *(chance.randrange(256), len(words), self.word(), self.word(), self.word()),
                *(max(-WRAP, min(word, WRAP - 1)) for word in words),
            )
            for words in [self.begin(), *(self.command() for _ in range(3))]
        ]
        for body in (*ticks, chance.randbytes(chance.choice([0, 1, 13, 15, 300, 600]))):
            kind = chance.choice([wire.REPLAY] * 30 + list(range(16)))
            number = bytes([self.loop.inbox.sequence + 1 & 0xFF])
            self.exchange(seal(kind, chance.randrange(1 << 16), number + body))
        for _ in range(4):
            self.exchange(b"")
        session.__init__(self)
        session.greet()

    def wild(self):
        return self.chance.random() < self.wildness / 4

    def word(self):
        chance = self.chance
        size = chance.choice([chance.choice(EDGES), int(2 ** chance.uniform(0, 30))])
        return chance.choice([size, size, -size, -size - 1])

    def near(self, um):
        return um + self.chance.choice([0, 1, 1, 1]) * self.chance.randint(
            -self.scale_um, self.scale_um
        )

    def begin(self):
        chance = self.chance
        pose = [chance.choice([0, 0, 499_999_000, -499_999_000, self.word()]) for _ in range(2)]
        mode = chance.choice([0] * 8 + [1, 2])
        return [
            codes.BEGIN,
            mode,
            *pose,
            chance.randint(-3_141_592, 3_141_592),
            0,
            *self.config.values(),
        ]

    def command(self):
        chance, core = self.chance, self.loop.core
        if core.faults and chance.random() < 0.5:
            return [codes.CLEAR]
        if (
            core.state in (codes.STATE_PAUSED, codes.STATE_PROTECTIVE_STOP)
            and chance.random() < 0.5
        ):
            return [codes.RESUME]
        if core.dock == codes.DOCK_ENTERING and chance.random() < 0.8:
            seen = [part + chance.choice([0, 1000, self.word()]) for part in self.marker]
            return [codes.SIGHT, self.loop.now_us, *seen]
        usual = [codes.NODE] * 30 + [
            codes.ROUTE,
            codes.REPLACE,
            codes.FIX,
            codes.JOG,
            wire.QUERY,
        ] * 4
        code = chance.choice([*usual, *layouts.COMMANDS, wire.SET_ORIGIN])
        heading = chance.choice([core.heading_urad, chance.randint(-6_283_185, 6_283_185)])
        pose = [self.near(core.x_um), self.near(core.y_um), heading]
        stamp = (self.loop.now_us - chance.choice([0, 1, 10**4, 10**5, 10**7, -1])) % WRAP
        if code == codes.NODE:
            options = [
                abs(self.word()),
                chance.randrange(3),
                heading,
                abs(self.word()),
                abs(self.word()),
            ]
            options = [word if chance.random() < 0.15 else codes.UNSET for word in options]
            return [
                code,
                self.index,
                *map(self.near, self.place),
                chance.choice([0, 4, 4, 4, 1, 6]),
                *options,
            ]
        if code == codes.DOCK:
            self.marker = [chance.randint(-(10**7), 10**7) >> chance.randrange(6) for _ in range(2)]
            self.marker.append(heading)
            return [code, self.marker[0] // 2, self.marker[1], heading]
        if code == wire.QUERY:
            query = chance.randrange(len(_QUERY_WORDS))
            return [code, query, *self.query_words(query, stamp)]
        return {
            codes.BEGIN: self.begin(),
            codes.REPLACE: [code, self.index - chance.randint(1, 4)],
            codes.FIX: [code, stamp, *pose, chance.choice([0, 2**28, 2**29])],
            codes.SET_POSE: [code, *pose],
            codes.LIMIT_SPEED: [code, chance.choice([codes.UNSET, self.word()])],
            codes.JOG: [code, self.word(), self.word()],
            codes.UNDOCK: [code, chance.choice([10**5, self.word()])],
            codes.SET_FOOTPRINT: [code, *(chance.choice([codes.UNSET, 10**6]) for _ in range(4))],
            codes.AUTO_RESUME: [code, self.word()],
            codes.RESTORE_LATCHES: [code, 0, chance.randint(-1, 1), chance.randint(0, 1)],
            wire.SET_ORIGIN: [code, self.word(), self.word()],
        }.get(code, [code])

    def query_words(self, query, stamp):
        chance, lap = self.chance, self.loop.core.estimator.lap
        words = [chance.choice([-1, 0, 0]), stamp, lap, self.loop.now_us, lap]
        if query == query_codes.OPEN:
            words = [chance.choice([1, 2, 9]), abs(self.word()), chance.choice([65, 66]), *[0] * 7]
        elif query in (query_codes.FRAMES, query_codes.MEASURE):
            words = words[1:]
        elif query in (query_codes.PUSH, query_codes.RESAMPLE):
            words = words[query == query_codes.RESAMPLE : 3] + [self.word() for _ in range(7)]
        return [self.word() if chance.random() < 0.1 else w for w in words[: _QUERY_WORDS[query]]]

    def exchange(self, data):
        chance = self.chance
        self.period_us = self.config.period_us
        if self.wild():
            self.period_us = chance.choice([1, 1000, 10**5, 10**6, 4 * 10**6])
        if self.wild():
            self.pins = chance.choice([0] * 6 + [codes.EMERGENCY_PIN, codes.PROTECTIVE_PIN])
        if self.wild():
            chance.choice([self.robot.left, self.robot.right]).sensed_counts += self.word()
        return super().exchange(data)

    def step(self, now_us, from_host, from_motor):
        if self.wild():
            from_motor = self.chance.randbytes(self.chance.choice([0, 1, 18, 200]))
        written = super().step(now_us, from_host, from_motor)
        core = self.loop.core
        if self.loop.replayer is not None:
            assert self.controller.speeds == (0, 0), "a replay powers the motors"
            return written
        if core is not self.core:
            self.core = core
            self.limits = Limits.of_core(core.config)
        self.limits.judge(
            *(core.v_um_s / 1e6, core.w_urad_s / 1e6, self.period_us / 1e6),
            hard=core.braking == codes.BRAKE_HARD,
            cut=core.braking == codes.BRAKE_CUT,
        )
        self.moving_ticks += bool(core.v_um_s or core.w_urad_s)
        return written
