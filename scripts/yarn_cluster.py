"""YARN and HDFS on this machine: Hadoop's four daemons, each its own process, on loopback only.

    python scripts/yarn_cluster.py

It prints the folder for HADOOP_CONF_DIR and the URI of HDFS once all are up, and runs until it is interrupted.
The first run fetches 65 MB from Maven, mostly `hadoop-client-minicluster`, which has Hadoop's servers.
"""

import os
import shutil
import subprocess
from pathlib import Path
from urllib.request import urlretrieve
from xml.etree import ElementTree

from daemons import HOST, LIGHT_JVM, SPARK_HOME, daemon, free_ports, until_interrupted

from spark_hashtags.runtime.delta_jars import cache_folder

MAVEN = "https://repo1.maven.org/maven2"
NAME_NODE = "org.apache.hadoop.hdfs.server.namenode.NameNode"
_MANAGER = "org.apache.hadoop.yarn.server.resourcemanager"
# Each daemon's class, and what its log says once it is ready.
DAEMONS = {
    NAME_NODE: "Starting services required for active state",
    "org.apache.hadoop.hdfs.server.datanode.DataNode": "successfully registered with NN",
    f"{_MANAGER}.ResourceManager": "Transitioned to active state",
    "org.apache.hadoop.yarn.server.nodemanager.NodeManager": "Registered with ResourceManager",
}
_DATA_NODE_SERVICES = ("address", "http.address", "ipc.address")
_MANAGER_SERVICES = ("address", "scheduler.address", "resource-tracker.address", "admin.address", "webapp.address")
_NODE_SERVICES = ("address", "localizer.address", "webapp.address")
_LOG_SETTINGS = "rootLogger = info, all\nappender.all.type = Console\nappender.all.name = all\n"


def server_jars() -> list[Path]:
    """The servers, at the version of Spark's own Hadoop, and the cryptography that the resource manager loads."""
    hadoop = next(SPARK_HOME.glob("jars/hadoop-client-api-*.jar")).stem.rpartition("-")[2]
    wanted = [("org/apache/hadoop", "hadoop-client-minicluster", hadoop)]
    wanted += [("org/bouncycastle", f"{name}-jdk18on", "1.82") for name in ("bcprov", "bcpkix", "bcutil")]
    return [fetched(*artifact) for artifact in wanted]


def fetched(group: str, name: str, version: str) -> Path:
    jar = cache_folder("hadoop") / f"{name}-{version}.jar"
    if not jar.exists():
        jar.parent.mkdir(parents=True, exist_ok=True)
        Path(urlretrieve(f"{MAVEN}/{group}/{name}/{version}/{jar.name}", jar.with_suffix(".part"))[0]).rename(jar)
    return jar


def write_settings(folder: Path, data: Path) -> str:
    """Write Hadoop's configuration, and return the URI of HDFS."""
    services = [
        "dfs.namenode.rpc-address",
        "dfs.namenode.http-address",
        *(f"dfs.datanode.{name}" for name in _DATA_NODE_SERVICES),
        *(f"yarn.resourcemanager.{name}" for name in _MANAGER_SERVICES),
        *(f"yarn.nodemanager.{name}" for name in _NODE_SERVICES),
    ]
    addresses = {name: f"{HOST}:{port}" for name, port in zip(services, free_ports(len(services)), strict=True)}
    hdfs = f"hdfs://{addresses['dfs.namenode.rpc-address']}"
    settings = addresses | {
        "fs.defaultFS": hdfs,
        "hadoop.tmp.dir": data,
        "dfs.replication": 1,
        "dfs.datanode.hostname": HOST,
        "yarn.nodemanager.hostname": HOST,
        "yarn.nodemanager.log-dirs": data / "containers",
        "yarn.nodemanager.resource.memory-mb": 16_384,
        "yarn.nodemanager.disk-health-checker.enable": "false",  # it refuses a disk that is 90% full
        "yarn.nodemanager.vmem-check-enabled": "false",
        # The default scheduler needs a file of queues.
        "yarn.resourcemanager.scheduler.class": f"{_MANAGER}.scheduler.fifo.FifoScheduler",
    }
    # The jar lacks the pages of YARN's two web servers, which start only if their folders exist.
    for pages in ("cluster", "node"):
        (folder / "webapps" / pages).mkdir(parents=True)
    for site, prefixes in {"core": ("fs.", "hadoop."), "hdfs": "dfs.", "yarn": "yarn."}.items():
        document = ElementTree.Element("configuration")
        for name in (name for name in settings if name.startswith(prefixes)):
            entry = ElementTree.SubElement(document, "property")
            ElementTree.SubElement(entry, "name").text = name
            ElementTree.SubElement(entry, "value").text = str(settings[name])
        ElementTree.ElementTree(document).write(folder / f"{site}-site.xml")
    return hdfs


def main() -> None:
    java_home = os.environ.get("JAVA_HOME") or str(Path(shutil.which("java") or "java").resolve().parents[1])
    with until_interrupted() as (stack, folder):
        settings, logging = folder / "conf", folder / "log4j2.properties"
        hdfs = write_settings(settings, folder / "data")
        logging.write_text(_LOG_SETTINGS)
        class_path = os.pathsep.join(map(str, (settings, *server_jars(), SPARK_HOME / "jars" / "*")))
        java = [f"{java_home}/bin/java", *LIGHT_JVM.split(), "--add-opens=java.base/java.lang=ALL-UNNAMED"]
        java += [f"-Dlog4j2.configurationFile={logging}", "-cp", class_path]
        subprocess.run([*java, NAME_NODE, "-format"], capture_output=True, check=True)
        for main_class, ready in DAEMONS.items():
            log = folder / f"{main_class.rpartition('.')[2]}.log"
            stack.enter_context(daemon([*java, main_class], {"JAVA_HOME": java_home}, log, ready))
        print(settings, hdfs, sep="\n", flush=True)


if __name__ == "__main__":
    main()
