"""The shape of the package. `lint-imports` checks its layers."""

import graphlib
import re
from pathlib import Path

import grimp

import spark_hashtags

PACKAGE = Path(spark_hashtags.__file__).parent
CLASSIC_ONLY = re.compile(
    r"sparkContext|SparkContext|\.rdd\b|\bRDD\b|\._jvm|\._jsc|\._jdf|_jsparkSession|localCheckpoint"
)


def test_no_modules_import_each_other_in_a_cycle():
    graph = grimp.build_graph("spark_hashtags", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(imports)


def test_only_the_runtime_touches_what_spark_connect_lacks():
    touching = {
        path.relative_to(PACKAGE).parts[0] for path in PACKAGE.rglob("*.py") if CLASSIC_ONLY.search(path.read_text())
    }
    assert touching == {"runtime"}
