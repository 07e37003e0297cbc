"""Make Python's cycle collector cheap in Spark's workers and on the command line.

Spark runs a full collection after every task, which walks all of pandas, SciPy and Arrow for 40 ms or more.
"""

import gc
import sys

_YOUNG_OBJECTS = 50_000  # at the default of 700, a reader spends a tenth of its time collecting nothing


def spare_loaded_modules() -> None:
    """After a full collection that follows new imports, exempt what is alive. Its reference counts still free it."""
    loaded = 0

    def freeze(phase: str, details: dict[str, int]) -> None:
        nonlocal loaded
        if phase == "stop" and details["generation"] == 2 and len(sys.modules) > loaded:
            loaded = len(sys.modules)
            gc.freeze()

    gc.callbacks.append(freeze)
    gc.set_threshold(_YOUNG_OBJECTS)
