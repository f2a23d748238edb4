"""The board takes every setting that the host would send, and none that it would not."""

import random

import pytest

from support.board_fuzzer import any_settings
from support.links import small_board
from trundle import codes, ranges
from trundle.config import FIELDS, RELEASED_FIELDS, Config
from trundle_host.client import Refused, connect
from trundle_host.errors import TrundleError
from trundle_host.settings import Settings
from trundle_host.wire import records


def test_all_that_the_host_allows_fits():
    chance = random.Random(0)
    assert all(ranges.fits(any_settings(chance)[0].config()) for _ in range(60))


@pytest.mark.parametrize("field", FIELDS.split())
def test_what_fits_the_host_allows(field):
    """But for timeouts of under two ticks, which can only stop the robot sooner."""
    for value in (-(2**30), -2, -1, 0, 1, 2, 3, 15, *(3 * 10**n for n in range(2, 9)), 2**30 - 1):
        words = Settings().config().values()
        words[FIELDS.split().index(field)] = value
        config = Config(words)
        try:
            Settings.from_config(config)
        except TrundleError as error:
            assert not ranges.fits(config) or "two ticks" in str(error), value


@pytest.mark.parametrize(
    ("at", "word"), [(0, 3), (1, 2**29), (2, -(2**29)), (3, 7 * 10**6), (4, 2**16), (4, -1), (5, 0)]
)
def test_a_begin_out_of_range_is_refused_and_the_old_core_stays(at, word):
    board = small_board()
    robot, core = connect(board, take_over=False), board.loop.core
    words = [codes.MODE_DRIVE, 0, 0, 0, 0, *core.config.values()]
    words[at] = word
    with pytest.raises(Refused, match="out of range"):
        robot.backend.caller.ask("taking over", [codes.BEGIN, *words])
    assert board.loop.core is core


def test_a_begin_without_the_newer_settings_is_recorded_with_the_flashed_ones():
    board = small_board("dock.speed_m_s=0.07")
    robot, flashed = connect(board, take_over=False), board.loop.core.config.values()
    begin = [codes.BEGIN, codes.MODE_DRIVE, 0, 0, 0, 0]
    request = robot.backend.caller.ask("taking over", begin + flashed[:RELEASED_FIELDS])
    assert list(records.command_of(request.answer))[len(begin) :] == flashed
