import re
import tomllib
from datetime import UTC, datetime
from pathlib import Path

import pytest

from spark_hashtags.cli.main import COMMANDS, execute, load, parse
from spark_hashtags.cli.options import fields
from spark_hashtags.forecast.hcwmf.settings import HcwmfSettings
from spark_hashtags.forecast.settings import ForecastSettings
from spark_hashtags.settings import CutoffSettings, duration_seconds

EXAMPLE = Path(__file__).parents[2] / "conf" / "settings.toml"


def with_file(tmp_path, text, *flags):
    (tmp_path / "settings.toml").write_bytes(text.encode())
    return ["--config", str(tmp_path / "settings.toml"), *flags]


def test_flags_win_over_the_file(tmp_path):
    text = '\ufeffuntil = 2022-03-28\r\n[Train-HCWMF]\r\nrank = 5\r\nmax-sweeps = 7\r\nhashtag = "a"\r\n'
    options = parse("train-hcwmf", with_file(tmp_path, text, "--rank", "3", "--top", "2"))
    assert (options[HcwmfSettings].rank, options[HcwmfSettings].max_sweeps) == (3, 7)
    assert (options[ForecastSettings].top, options[ForecastSettings].hashtag) == (2, ())
    assert options[CutoffSettings].until == datetime(2022, 3, 28, tzinfo=UTC)


@pytest.mark.parametrize(
    "text", ["2022-03-28T04:00", "2022-03-28 04:00:00Z", "2022-03-28T00:00-04:00", "2022/03/28 04:00 UTC"]
)
def test_until_is_utc_unless_it_has_an_offset(text):
    assert parse("train-hcwmf", ["--until", text])[CutoffSettings].until == datetime(2022, 3, 28, 4, tzinfo=UTC)


def test_durations():
    assert [duration_seconds(text) for text in ("15min", "1H", "2 days", "1w")] == [900, 3600, 172_800, 604_800]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--rnak", "3"], "Did you mean --rank?"),
        (["--rank", "0"], "--rank cannot be '0'"),
        (["--mu", "nan"], "--mu cannot be 'nan'"),
        (["--bin", "1 month"], "15m, 1h or 1d"),
        (["--until", "03/04/2022"], "year first"),
        (["--top", "3", "--hashtag", "a"], "Give one of them"),
        (["--hashtag"], "quotes"),
        (["--config", "absent.toml"], "absent.toml"),
        (["--input", "absent-folder"], "absent-folder"),
    ],
)
def test_a_bad_flag_ends_with_status_2(capsys, flags, message):
    assert execute(["train_hcwmf", *flags]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[train_hcwmf]\nrnak = 3", "Did you mean rank?"),
        ("rank = 3", "Move it under [train_hcwmf]"),
        ("[ingest]\ntimezon = 'UTC'", "Did you mean timezone?"),
        ("[train_hcmwf]\nrank = 3", "Did you mean train_hcwmf?"),
        ("[train_hcwmf]\nrank = 'many'", "`rank` cannot be 'many'"),
        ("[train_hcwmf]\nrank = true", "`rank` cannot be True"),
        ("rank: 3", "line 1"),
        ("a = " + "[" * 5000, "not UTF-8 TOML"),
    ],
)
def test_a_bad_settings_file_ends_with_status_2(capsys, tmp_path, text, message):
    assert execute(["train-hcwmf", *with_file(tmp_path, text)]) == 2
    assert message in capsys.readouterr().err


def test_the_example_file_names_every_setting_and_is_valid_when_uncommented(tmp_path):
    text = re.sub(r"^# (?=\w+ = )", "", EXAMPLE.read_text(), flags=re.M)
    document = tomllib.loads(text)
    for name in COMMANDS:
        for kind in load(name).settings:
            assert set(fields(kind)) <= set(document[kind.section] if kind.section else document)
        parse(
            name, [*with_file(tmp_path, re.sub(r"^top = .*", "", text, flags=re.M)), *["x"] * bool(load(name).argument)]
        )


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(capsys, name):
    with pytest.raises(SystemExit, match="0"):
        execute([name, "--help"])
    assert "--config" in capsys.readouterr().out
