"""Stand-ins for the services that issue credentials."""

import contextlib
import json
import threading
from dataclasses import dataclass, field, replace
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl


@dataclass
class Request:
    method: str
    target: str
    headers: Message
    text: str

    @property
    def form(self):
        return dict(parse_qsl(self.text))


@dataclass
class Issuer:
    url: str = ""
    requests: list = field(default_factory=list)
    #: The numbers of the requests that get 500, from 1.
    failing: range = range(0)


def limited_to(lake, store, policy):
    """lochan with keys from MinIO that allow only what the policy does."""
    role = {"RoleArn": "arn:aws:iam::0:role/limited", "RoleSessionName": "limited", "Policy": json.dumps(policy)}
    keys = store.server.client("sts").assume_role(**role)["Credentials"]
    names = {"ACCESS_KEY_ID": "AccessKeyId", "SECRET_ACCESS_KEY": "SecretAccessKey", "SESSION_TOKEN": "SessionToken"}
    return replace(lake, variables=lake.variables | {f"AWS_{name}": keys[key] for name, key in names.items()})


@contextlib.contextmanager
def issuer(answer):
    """`answer(request)` gives text or a JSON object. If it fails an assertion, the reply is 403."""
    served = Issuer()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            text = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
            served.requests.append(request := Request(self.command, self.path, self.headers, text))
            try:
                status, reply = (500, "") if len(served.requests) in served.failing else (200, answer(request))
            except AssertionError:
                status, reply = 403, ""
            body = (reply if isinstance(reply, str) else json.dumps(reply)).encode()
            self.send_response_only(status)
            self.send_header("Content-Length", len(body))
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        served.url = f"http://127.0.0.1:{server.server_port}"
        yield served
        server.shutdown()
