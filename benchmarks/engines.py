"""One job on each engine, to find the size of archive at which Spark becomes the quicker.

    python benchmarks/engines.py -- pipeline --input ARCHIVE

Each run is a whole process with a new warehouse. The job then runs again, with nothing new to do.
"""

import argparse
import tempfile

from scale import OWN_PYTHON
from small import seconds

ENGINES = ("embedded", "spark")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--engine", choices=ENGINES, help="only this one")
    parser.add_argument("job", nargs="+", help="a command and its flags, with absolute paths")
    arguments = parser.parse_args()
    for engine in [arguments.engine] if arguments.engine else ENGINES:
        with tempfile.TemporaryDirectory() as folder:
            first, second = (seconds(OWN_PYTHON, [*arguments.job, "--engine", engine], folder) for _ in range(2))
        print(f"{engine:10}{first:7.1f} s; again {second:.1f} s, which is {second / first:.2f} of that", flush=True)


if __name__ == "__main__":
    main()
