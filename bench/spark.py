"""A Spark job replaces 1,000 partitions, through lochan and through Spark's own writer on S3A."""

from __future__ import annotations

import importlib
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from bench.overwrite import Run, old_table
from bench.report import Comparison, Sample
from bench.timing import Settings, median_of
from tools import servers, spark_cluster

PARTITIONS = 1000
TASKS = 4

Save = Callable[[Any, Any, servers.Lab], None]


def with_lochan(spark: Any, writer: Any, lab: servers.Lab) -> None:
    register = importlib.import_module("lochan.spark").register
    register(spark, f"s3://{servers.BUCKET}/w", options=lab.options())
    writer.format("lochan").save("t")


def with_s3a(spark: Any, writer: Any, lab: servers.Lab) -> None:
    settings = {
        "fs.s3a.endpoint": lab.endpoint,
        "fs.s3a.endpoint.region": "us-east-1",
        "fs.s3a.path.style.access": "true",
        "fs.s3a.aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
        "fs.s3a.access.key": servers.ACCESS_KEY,
        "fs.s3a.secret.key": servers.SECRET_KEY,
    }
    writer.options(**settings).partitionBy("p").parquet(f"s3a://{servers.BUCKET}/w/default.db/t")


def measure(cluster: spark_cluster.Cluster, spark: Any, save: Save) -> Run:
    rows = spark.range(PARTITIONS * 10, numPartitions=TASKS).selectExpr("id", "1L AS version", "id DIV 10 AS p")
    with old_table(PARTITIONS) as (lab, _):
        start = time.time()
        save(spark, rows.write.mode("overwrite"), lab)
        end = time.time()
        log = lab.log()
    last_task = max(event["Task Info"]["Finish Time"] for event in cluster.events(spark, "TaskEnd")) / 1000
    return Run(Sample(end - start, len(log)), Sample(end - last_task, sum(entry["start"] > last_task for entry in log)))


def run(settings: Settings) -> Iterator[Comparison]:
    session = {
        "spark.sql.sources.partitionOverwriteMode": "dynamic",
        "spark.driver.extraClassPath": f"{spark_cluster.S3A_JARS}/*",
        "spark.executor.extraClassPath": f"{spark_cluster.S3A_JARS}/*",
    }
    with (
        tempfile.TemporaryDirectory(prefix="lochan-spark-") as directory,
        spark_cluster.cluster(Path(directory)) as cluster,
        cluster.session(session) as spark,
    ):
        ours = [measure(cluster, spark, with_lochan) for _ in range(settings.runs)]
        if not settings.peers:
            print(*ours, sep="\n")
            return
        theirs = settings.repeat(lambda: measure(cluster, spark, with_s3a), lambda one: one.whole.seconds)
    work, peer = f"Spark overwrite of {PARTITIONS:,} files", "Spark through S3A"
    after = [median_of(one.commit for one in side) for side in (ours, theirs)]
    whole = [median_of(one.whole for one in side) for side in (ours, theirs)]
    yield Comparison(f"{work}: after the last task", after[0], peer, after[1])
    yield Comparison(work, whole[0], peer, whole[1])
