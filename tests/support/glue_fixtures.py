"""Glue, as moto has it behind a stand-in that adds what Glue's API reference says and moto leaves out."""

import contextlib
import functools
import http.client
import json
import subprocess
import sys
import threading
import time
from types import SimpleNamespace

import boto3
import botocore.session
import pytest

from tests.support.aws_signature import has_valid_signature
from tests.support.rest_proxy import proxy_for
from tools import servers
from tools.program import clean_environment

KEY, SECRET, REGION = "glue-key", "glue-secret-key", "eu-west-1"
PAGED = {"GetDatabases": "DatabaseList", "GetTables": "TableList", "GetPartitions": "Partitions"}


def post(port, path, body=b"", headers=None):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request("POST", path, body, headers or {})
        reply = connection.getresponse()
        return reply.status, reply.read()


def exception(name, message=""):
    return 400, {"__type": name, "Message": message}


@functools.cache
def reference():
    return botocore.session.get_session().get_service_model("glue")


def problem_with(value, shape, where):
    """What the reference does not allow. botocore's own check leaves out the upper limits."""
    kinds = {"structure": dict, "map": dict, "list": list, "string": str, "boolean": bool, "integer": int}
    if not isinstance(value, kinds.get(shape.type_name, object)):
        return f"{where} is no {shape.type_name}"
    size = value if isinstance(value, (int, float)) else len(value)
    if not shape.metadata.get("min", size) <= size <= shape.metadata.get("max", size):
        return f"{where} has the size {size}"
    inner = []
    if shape.type_name == "structure":
        if wrong := (set(value) - set(shape.members)) | (set(shape.required_members) - set(value)):
            return f"{where} lacks or cannot have {wrong}"
        inner = [(value[key], shape.members[key], key) for key in value]
    elif shape.type_name == "list":
        inner = [(item, shape.member, where) for item in value]
    elif shape.type_name == "map":
        inner = [(key, shape.key, where) for key in value] + [(item, shape.value, key) for key, item in value.items()]
    elif shape.name == "CommentString" and "\n" in value:
        return f"{where} has several lines"
    return next(filter(None, (problem_with(*one) for one in inner)), None)


class Glue:
    """Checks signatures, limits and `VersionId`, and gives lists in pages of `page_size`."""

    def __init__(self, proxy):
        self.proxy, self.rules, self.calls, self.page_size = proxy, [], [], 1000
        self.url, self.lock = proxy.url, threading.Lock()
        self.options = {"glue.endpoint": self.url, "glue.region": REGION}
        self.options |= {"glue.access-key-id": KEY, "glue.secret-access-key": SECRET}
        self.flags = ["--catalog", "glue", *(f"-o{key}={value}" for key, value in self.options.items())]
        proxy.on("POST /", self.answer)

    @functools.cached_property
    def client(self):
        keys = {"aws_access_key_id": KEY, "aws_secret_access_key": SECRET}
        return boto3.client("glue", REGION, endpoint_url=self.url, **keys)

    def on(self, action, answer, times=1):
        """`answer(body, forward)` gives a status and a body, or LOSE. `forward(body)` gives the usual ones."""
        self.rules.append([action, answer, times])

    def seen(self, action):
        return [body for name, body in self.calls if name == action]

    def answer(self, request):
        if not has_valid_signature(request, KEY, SECRET, "glue", REGION):
            return exception("InvalidSignatureException", "The signature does not match.")
        action = request.headers["x-amz-target"].removeprefix("AWSGlue.")
        if problem := problem_with(request.body, reference().operation_model(action).input_shape, action):
            return exception("ValidationException", problem)
        self.calls.append((action, request.body))
        forward = functools.partial(self.forward, request, action)
        for rule in self.rules:
            if rule[0] == action and rule[2] > 0:
                rule[2] -= 1
                return rule[1](request.body, forward)
        return forward(request.body)

    def forward(self, request, action, body):
        def send(name, sent):
            headers = {key: request.headers[key] for key in ["authorization", "content-type"]}
            status, text = post(request.port, "/", json.dumps(sent), headers | {"x-amz-target": f"AWSGlue.{name}"})
            return status, json.loads(text or "{}")

        with self.lock:
            if action == "UpdateTable" and "VersionId" in body:
                _, found = send("GetTable", {"DatabaseName": body["DatabaseName"], "Name": body["TableInput"]["Name"]})
                if "Table" in found and found["Table"]["VersionId"] != body["VersionId"]:
                    return exception(
                        "ConcurrentModificationException", "Update table failed due to concurrent changes."
                    )
            status, reply = send(action, body)
        if status == 200 and action in PAGED:
            start, items = int(body.get("NextToken", 0)), reply[PAGED[action]]
            end = start + min(self.page_size, body.get("MaxResults", 100))
            reply = {PAGED[action]: items[start:end]} | ({"NextToken": str(end)} if end < len(items) else {})
        return status, reply


@pytest.fixture(scope="session")
def moto():
    port = servers.free_port()
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, env=clean_environment(), stdout=quiet, stderr=quiet) as process:
        try:
            deadline = time.monotonic() + 120
            while True:
                with contextlib.suppress(OSError):
                    post(port, "/moto-api/reset")
                    break
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.1)
            yield SimpleNamespace(port=port)
        finally:
            process.kill()


@pytest.fixture
def glue(moto):
    """An empty Glue catalog."""
    post(moto.port, "/moto-api/reset")
    with proxy_for(moto) as proxy:
        yield Glue(proxy)


@pytest.fixture
def glue_lake(lake, glue):
    return lake.using(*glue.flags)
