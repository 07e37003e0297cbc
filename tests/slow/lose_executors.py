"""Run commands one after another in one application, and kill an executor in the middle of each.

The argument is a JSON list of command lines. A long job loses several executors.
"""

import json
import os
import sys
import threading

import psutil

from spark_hashtags.cli.main import execute
from spark_hashtags.forecast import blocking
from spark_hashtags.runtime.classic import start_session

STAGES_BEFORE_A_KILL = 6
SECONDS_BETWEEN_KILLS = 45


def executors():
    children = psutil.Process(os.getppid()).children()  # of the driver's JVM
    return [child for child in children if child.name() == "java" and child.status() != psutil.STATUS_ZOMBIE]


def kill_executors(tracker, finished, kills):
    stages = set()
    while not finished.wait(0.02):
        stages.update(active := tracker.getActiveStageIds())
        if active and len(stages) >= STAGES_BEFORE_A_KILL:
            min(executors(), key=psutil.Process.create_time).kill()  # the older one holds more shuffle files
            kills.append(True)
            finished.wait(SECONDS_BETWEEN_KILLS)


blocking.ONE_TASK_USES = 1  # so that every hashtag is trained across the executors
spark = start_session("tests")
for arguments in json.loads(sys.argv[1]):
    finished, kills = threading.Event(), []
    killer = threading.Thread(target=kill_executors, args=(spark.sparkContext.statusTracker(), finished, kills))
    killer.start()
    try:
        status = execute(arguments)
    finally:
        finished.set()
        killer.join()
    print(f"{arguments[0]} lost {len(kills)} executors, and ended with status {status}", flush=True)
