"""Evaluates each line of standard input with lochan.airflow's names, and prints its value or its error as JSON."""

import json
import sys
from types import SimpleNamespace

import lochan.airflow
from airflow.sdk import DAG


def context(**changes):
    task = {"dag_id": "dag", "task_id": "task", "run_id": "run", "map_index": -1, "try_number": 1, "max_tries": 2}
    return {"ti": SimpleNamespace(**task | changes)}


def dag(file, searchpath):
    made = DAG("dag", template_searchpath=searchpath)
    made.fileloc = file
    return made


for line in sys.stdin:
    try:
        reply = eval(line, vars(lochan.airflow) | {"context": context, "dag": dag})
    except Exception as failure:
        reply = f"{type(failure).__name__}: {failure}"
    print("REPLY", json.dumps(reply), flush=True)
