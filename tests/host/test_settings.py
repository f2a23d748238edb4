import re
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

import pytest

from trundle import codes
from trundle.ranges import fits
from trundle_host.errors import TrundleError
from trundle_host.settings import Settings, load_settings

DOCUMENTED = re.findall(
    r"^\| `([\w.]+)` \| ([^|]+) \| ?([^|]*?) \|",
    (Path(__file__).parents[2] / "docs/settings.md").read_text(encoding="utf-8"),
    re.MULTILINE,
)


@pytest.fixture
def load(tmp_path):
    def load(text, *overrides, encoding="utf-8"):
        (tmp_path / "robot.toml").write_bytes(text.encode(encoding))
        return load_settings(tmp_path / "robot.toml", overrides)

    return load


def test_the_docs_list_every_setting():
    assert [name for name, _, _ in DOCUMENTED] == Settings.names()


@pytest.mark.parametrize(("name", "default", "span"), DOCUMENTED)
def test_the_docs_give_its_default_and_range(name, default, span):
    section, key = name.split(".")
    model = type(getattr(Settings(), section))
    if getattr(model(), key) is None:
        assert not re.fullmatch(r"[\d.]+", default)
    else:
        assert load_settings(None, [f"{name}={default}"]) == Settings()
    if found := re.fullmatch(r"([\d.]+) to ([\d.]+)", span):
        low, high = map(float, found.groups())
        assert [getattr(model(**{key: end}), key) for end in (low, high)] == [low, high]
        for beyond, cause in (
            (low - 1 if low >= 2 else low * 0.99 or -1, "least"),
            (high + 1, "most"),
        ):
            if not (isinstance(getattr(model(), key), int) and beyond % 1):
                with pytest.raises(TrundleError, match=f"must be at {cause}"):
                    load_settings(None, [f"{name}={beyond}"])


def test_a_board_takes_the_ends_of_every_range():
    taken = 0
    for name, _, span in DOCUMENTED:
        for end in re.findall(r"^[\d.]+(?= to)|(?<=to )[\d.]+$", span):
            with suppress(TrundleError):  # at odds with another default
                assert fits(load_settings(None, [f"{name}={end}"]).config()), (name, end)
                taken += 1
    assert taken > len(DOCUMENTED)


def test_the_example_is_the_reference_robot():
    assert load_settings(files("trundle_host") / "examples/robot.toml") == Settings()


def test_defaults_that_follow_other_settings():
    changes = ["loop.rate_hz=20", "robot.track_m=0.5", "limits.brake_m_s2=0.8"]
    config = load_settings(None, changes).config()
    assert (config.period_us, config.motor_timeout_us, config.overrun_us) == (50e3, 150e3, 200e3)
    assert (config.min_radius_um, config.hard_brake_um_s2) == (250_000, 1_600_000)
    assert config.clearance_um == codes.UNSET


@pytest.mark.parametrize(("modulus", "word"), [(9000, 9000), (2**30, 0), (2**32, 0), (2**64, 0)])
def test_wide_counters_wrap_at_30_bits(modulus, word):
    assert (
        load_settings(None, [f"robot.counter_modulus={modulus}"]).config().counter_modulus == word
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_as_people_save_it(load, encoding):
    text = '# für\r\n[Robot]\r\nTrack_M =\u00a0"0,45"\r\ncounts-per-rev = 2796.8\r\n[corner]\r\n'
    config = load(text + 'fallback = "Chord"', encoding=encoding).config()
    assert (config.track_um, config.counts_per_1000_revs) == (450_000, 2_796_800)
    assert config.fallback == codes.FALLBACK_CHORD


def test_an_empty_value_is_named(load, caplog):
    assert load('[limits]\nspeed_m_s = ""').limits.speed_m_s == 1
    assert "line 2: limits.speed_m_s: is empty, so the default is used" in caplog.text


def test_an_empty_value_takes_the_default_of_the_driver(load):
    motor = load('[motor]\ndriver = "zlac8015d"\naddress = ""\ncounts_from = ""').motor
    assert (motor.address, motor.counts_from) == (1, "controller")


def test_set_wins_over_the_file(load):
    settings = load(
        "[corner]\nradius_m = 1\nmargin_m = 0.1", "corner.radius_m=2", "motor.address=0x81"
    )
    assert (settings.corner.radius_m, settings.corner.margin_m) == (2, 0.1)
    assert settings.motor.address == 129


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("[robot]\n\ntrak_m = 1", "line 3: unknown setting 'robot.trak_m'; .* 'robot.track_m'"),
        ("[robot]\nradius_m = 1", "line 2: .*did you mean 'corner.radius_m'"),
        ("[robot]\ntrack_m = 0.3\n[sim]\ntrack_m = 30", "line 4: sim.track_m: must be at most 3,"),
        ("[robot]\ntrack_m = 0,3", "line 2: .*write decimals with a point"),
        ("[robot]\ntrack_m = true", "line 2: robot.track_m: true is not a number"),
        ("[robot]\ntrack_m = 1\nTRACK_M = 2", "line 3: robot.track_m: given twice"),
        ("[robot]\ncounts_per_rev = 20", "line 2: .*makes a count 15.7 mm"),
        ("[limits]\nspeed_m_s = 3\nbrake_m_s2 = 0.01", "line 3: .*takes 450 m to stop"),
        ("[limits]\nhard_brake_m_s2 = 0.1", "line 2: .*at least limits.brake_m_s2"),
        ("[safety]\noverrun_s = 0.01", "line 2: .*at least two ticks"),
        ('[motor]\ndriver = "roboklaw"', "line 2: .*did you mean 'roboclaw'"),
        ("[motor]\nbaud = 9600", "line 2: motor.baud: 9600 is too slow for 100 Hz; use at least"),
        pytest.param("[robot]\ntrack_m = 0x" + "f" * 5000, "line 2: robot.track_m", id="digits"),
        pytest.param("a = " + "[" * 9000, "nested too deeply", id="deep"),
    ],
)
def test_refusals_name_the_line(load, text, message):
    with pytest.raises(TrundleError, match=f"robot.toml: {message}"):
        load(text)


def test_a_config_gives_back_its_settings():
    changes = [
        "loop.rate_hz=70",
        "corner.clearance_m=0.9",
        "corner.fallback=stop",
        "robot.swap_motors=true",
        "robot.motor_sign_left=-1",
        "safety.overrun_s=0.2",
        "fixes.gate_deg=12.5",
    ]
    settings = load_settings(None, changes)
    assert Settings.from_config(settings.config()) == settings


def test_set_changes_one_key_of_a_recorded_robot():
    recorded = load_settings(None, ["loop.rate_hz=1000", "motor.baud=921600"]).config()
    config = load_settings(None, ["limits.brake_m_s2=2"], base=recorded).config()
    assert (config.period_us, config.brake_um_s2, config.hard_brake_um_s2) == (1000, 2e6, 4e6)


def test_zeros_that_a_power_cut_has_left_at_the_end_are_left_out(tmp_path):
    (tmp_path / "robot.toml").write_bytes(b"[robot]\ntrack_m = 0.41\n" + bytes(50))
    assert load_settings(tmp_path / "robot.toml").robot.track_m == 0.41
