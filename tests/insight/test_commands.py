"""The commands and snippets of the README and the tutorial run, on a smaller demo and with fewer stages than theirs."""

import re
import shlex
from pathlib import Path

from spark_hashtags.cli.main import parse

ROOT = Path(__file__).parents[2]
SMALL = ["--posts", "1500", "--users", "60", "--hashtags", "20", "--weeks", "4"]
LESS = {"demo": SMALL, "pipeline": ["--only", "trends", "train-hcwmf"]}
ENDLESS = ("serve", "watch")  # tests/serve and tests/live run those


def commands(page):
    lines = re.findall(r"^    spark-hashtags (.*)$", (ROOT / page).read_text(encoding="utf-8"), re.M)
    return [shlex.split(line) for line in lines]


def test_the_commands_run_in_order(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = commands("docs/tutorial.md") + commands("README.md")
    assert len(found) > 8
    for name, *flags in found:
        if name in ENDLESS or "--live" in flags:
            parse(name, flags)
        else:
            status, printed = cli(name, *flags, *LESS.get(name, ()))
            assert status == 0, printed
    assert all((tmp_path / name).stat().st_size for name in ("report.html", "spread.csv", "cyclists.html"))


def test_the_readme_s_python_runs(spark):
    (block,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.S)
    *steps, last = block.strip().splitlines()
    exec("\n".join(steps), names := {})
    assert len(eval(last, names)) == 15
