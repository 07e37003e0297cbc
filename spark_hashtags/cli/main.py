"""The command line. `spark-hashtags NAME` and `spark-submit jobs/NAME.py` both arrive here."""

import gc
import importlib
import os
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from spark_hashtags.cli.command import Command
from spark_hashtags.cli.options import Parser, add_flags, build, fields, flag, read_settings_file
from spark_hashtags.errors import UserError, suggest, user_error_within
from spark_hashtags.runtime.console import Console, printable
from spark_hashtags.runtime.failures import resource_failure
from spark_hashtags.runtime.garbage import spare_loaded_modules
from spark_hashtags.runtime.versions import require_supported_spark
from spark_hashtags.settings import Options
from spark_hashtags.version import __version__

COMMANDS = (
    "demo",
    "ingest",
    "collect",
    "subset",
    "train-hcwmf",
    "dimensions",
    "build-core",
    "trends",
    "alerts",
    "outlook",
    "networks",
    "recommend",
    "suggest",
    "evaluate",
    "report",
    "export",
    "pipeline",
    "status",
    "maintain",
    "erase",
    "sql",
    "doctor",
)


def load(name: str) -> Command:
    return importlib.import_module(f"spark_hashtags.cli.{name.replace('-', '_')}").COMMAND


def main(job: str | None = None) -> NoReturn:
    spare_loaded_modules()
    status = execute([job, *sys.argv[1:]] if job else sys.argv[1:])
    gc.freeze()  # or Python walks every object once more as it exits
    sys.exit(status)


def execute(arguments: Sequence[str]) -> int:
    """Run a command line and return its exit status."""
    try:
        dispatch(arguments)
    except KeyboardInterrupt:
        print("Interrupted. No table is half written; run the command again to finish.", file=sys.stderr)
        return 130
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except Exception as error:
        mistake = user_error_within(error) or resource_failure(error)
        if mistake is None:
            raise
        print(f"Error: {printable(str(mistake))}", file=sys.stderr)
        return 2
    return 0


def dispatch(arguments: Sequence[str], default_engine: str = "auto") -> None:
    """Run a command line, and let its errors rise."""
    first = arguments[0] if arguments else "--help"
    if first in ("-h", "--help", "help"):
        print("usage: spark-hashtags COMMAND [FLAGS]    (COMMAND --help lists its flags)\n")
        print("\n".join(f"  {name:13}{load(name).summary}" for name in COMMANDS))
    elif first == "--version":
        print(f"spark-hashtags {__version__}")
    elif (name := first.replace("_", "-")) in COMMANDS:
        require_supported_spark()
        options = parse(name, arguments[1:])
        options.default_engine = default_engine
        load(name).main(options, Console())
    else:
        raise UserError(f"There is no command `{first}`.{suggest(name, COMMANDS)} Start with {', '.join(COMMANDS)}.")


def parse(name: str, arguments: Sequence[str]) -> Options:
    """Check every flag and setting, before any Spark work."""
    command = load(name)
    parser = Parser(prog=f"spark-hashtags {name}", description=command.summary, allow_abbrev=False)
    if command.argument:
        optional: dict[str, Any] = {"nargs": "?", "default": ""} if command.argument.startswith("[") else {}
        parser.add_argument("argument", metavar=command.argument.strip("[]"), **optional)
    parser.add_argument("--config", metavar="FILE", help="TOML file or URI of settings; flags win over it")
    parser.add_argument("--verbose", action="store_true", help="show Spark's own log in local runs")
    add_flags(parser, command.settings)
    given, unknown = parser.parse_known_args(arguments)
    if unknown:
        valid = ["--config", "--verbose", *(flag(key) for kind in command.settings for key in fields(kind))]
        word = unknown[0].partition("=")[0]
        raise UserError(f"{name} does not take `{word}`.{suggest(word, valid)} See `{parser.prog} --help`.")
    file = {}
    if given.config:
        file = read_settings_file(given.config, list(dict.fromkeys(k for c in COMMANDS for k in load(c).settings)))
    settings = [build(kind, vars(given), file) for kind in command.settings]
    settings += [build(kind, {}, file) for kind in command.file_settings]
    return Options(*settings, verbose=given.verbose, argument=getattr(given, "argument", ""))
