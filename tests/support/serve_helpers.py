import contextlib
import time

from tools.catalog_server import READ_ONLY, READ_WRITE, catalog_server
from tools.program import Lochan

T = "databases/default/tables/t"
AS_READER = {"Authorization": f"Bearer {READ_ONLY}"}
DIRECTORY = {"type": "format-table", "metastore.partitioned-table": "true"}
VEND = ["--vend-role", "arn:aws:iam::123456789012:role/lake"]


@contextlib.contextmanager
def serving(store, catalog, *flags):
    environment = store.server.environment() if store.server else {}
    with catalog_server(store.url, catalog, environment, flags) as server:
        yield server


def one_server(store, catalog):
    with serving(store, catalog) as running:
        yield running


def client_of(server, token=READ_WRITE, **variables):
    """lochan with nothing but the server's address and a token."""
    return Lochan("lake", ["--catalog", server.url], {"LOCHAN_TOKEN": token, "no_proxy": "*"} | variables)


def create_table(server, name="t", options=DIRECTORY, keys=("d",), **schema):
    fields = [{"id": 0, "name": "v", "type": "INT"}, {"id": 1, "name": "d", "type": "STRING"}]
    identifier = {"database": "default", "object": name}
    schema = {"fields": fields, "partitionKeys": keys, "options": options} | schema
    return server.send("databases/default/tables", {"identifier": identifier, "schema": schema})


def ok(reply):
    status, body = reply
    assert status == 200, body
    return body


def refused(reply, status, words="", resource=None):
    assert (reply[0], reply[1].get("code"), reply[1].get("resourceType")) == (status, status, resource), reply
    assert words in reply[1]["message"]


def pages(server, path, key, query=""):
    found, token = [], ""
    while token is not None:
        page = ok(server.send(f"{path}?{query}&pageToken={token}"))
        found.append(page[key])
        token = page["nextPageToken"]
    return found


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
