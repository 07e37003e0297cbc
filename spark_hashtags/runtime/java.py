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


def has_java() -> bool:
    """Whether there is a `java` where Spark would look. It is not started, which would take longer than a query."""
    home = os.environ.get("JAVA_HOME")
    return bool(shutil.which(Path(home, "bin", "java") if home else "java"))


def require_java() -> int:
    """The major version of the Java that Spark would start."""
    home = os.environ.get("JAVA_HOME")
    java = str(Path(home, "bin", "java")) if home else "java"
    try:
        banner = subprocess.run([java, "-version"], capture_output=True, text=True, check=True).stderr
    except (OSError, subprocess.CalledProcessError):
        where = f"under JAVA_HOME ({home})" if home else "on PATH"
        raise UserError(f"Spark needs Java, and there is no working `java` {where}. {JAVA_REMEDY}") from None
    match = re.search(r'version "(?:1\.)?(\d+)', banner)
    if not match or int(match[1]) < OLDEST_JAVA:
        raise UserError(f"Spark cannot run on this Java: {banner.strip().partition(os.linesep)[0]}. {JAVA_REMEDY}")
    return int(match[1])
