"""Check for Java before PySpark tries to start it, since PySpark's own failure names no remedy."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from spark_hashtags.errors import UserError

OLDEST_JAVA = 17
JAVA_REMEDY = (
    f"Install Java {OLDEST_JAVA} or later (`apt install openjdk-17-jre-headless`, `brew install openjdk@17`), "
    "and put it on PATH or point JAVA_HOME at it."
)


def _java() -> str | None:
    """The program that Spark would start. Only a search of folders finds `java.exe` on Windows."""
    home = os.environ.get("JAVA_HOME")
    return shutil.which("java", path=Path(home, "bin") if home else None)


def has_java() -> bool:
    """It is not started, which would take longer than a query."""
    return _java() is not None


def require_java() -> int:
    """The major version of the Java that Spark would start."""
    home, java = os.environ.get("JAVA_HOME"), _java() or ""
    try:
        banner = subprocess.run([java, "-version"], capture_output=True, text=True, check=True).stderr
    except (OSError, subprocess.CalledProcessError):
        where = f"under JAVA_HOME ({home})" if home else "on PATH"
        raise UserError(f"Spark needs Java, and there is no working `java` {where}. {JAVA_REMEDY}") from None
    match = re.search(r'version "(?:1\.)?(\d+)', banner)
    if not match or int(match[1]) < OLDEST_JAVA:
        raise UserError(f"Spark cannot run on this Java: {banner.strip().partition(os.linesep)[0]}. {JAVA_REMEDY}")
    return int(match[1])
