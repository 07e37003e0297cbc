"""Run a job, but stop for good between moving a table's new files into place and committing them.

The arguments are the table and the command line. Where Delta itself writes, that gap is long enough without this.
"""

import sys
import threading

from spark_hashtags.cli.main import execute
from spark_hashtags.runtime.delta import DeltaTable

commit = DeltaTable._commit_files


def stall(self, *arguments):
    if self.name == sys.argv[1]:
        threading.Event().wait()
    commit(self, *arguments)


DeltaTable._commit_files = stall
sys.exit(execute(sys.argv[2:]))
