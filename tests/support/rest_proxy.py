"""A proxy in front of `lochan serve`, to make it behave as other REST catalogs and bad networks do."""

import contextlib
import http.client
import json
import re
import threading
import urllib.parse
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tools.catalog_server import READ_WRITE

LOSE = object()


@dataclass
class Request:
    method: str
    target: str
    headers: dict
    text: str
    port: int

    @property
    def path(self):
        return self.target.partition("?")[0]

    @property
    def query(self):
        return dict(urllib.parse.parse_qsl(self.target.partition("?")[2]))

    @property
    def body(self):
        return json.loads(self.text)

    def forward(self, body=None):
        """The real catalog's status and body."""
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port)) as real:
            text = self.text if body is None else json.dumps(body)
            headers = {"Content-Type": "application/json", "Authorization": f"Bearer {READ_WRITE}"}
            real.request(self.method, self.target, text.encode() or None, headers)
            reply = real.getresponse()
            return reply.status, json.loads(reply.read() or "{}")


class Proxy(ThreadingHTTPServer):
    def __init__(self, real_port):
        super().__init__(("127.0.0.1", 0), Handler)
        self.real_port, self.rules, self.requests = real_port, [], []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def on(self, pattern, answer, times=10**9):
        """For requests whose `METHOD /path` has the pattern, `answer(request)` gives a status and a body, or LOSE."""
        self.rules.append([pattern, answer, times])

    def configure(self, change):
        """Lets `change` alter the `defaults` of the catalog's configuration."""

        def answer(request):
            status, config = request.forward()
            change(config["defaults"])
            return status, config

        self.on("GET /v1/config", answer)

    def seen(self, pattern):
        return [request for request in self.requests if re.search(pattern, f"{request.method} {request.path}")]

    def answer(self, request):
        self.requests.append(request)
        for rule in self.rules:
            if rule[2] > 0 and re.search(rule[0], f"{request.method} {request.path}"):
                rule[2] -= 1
                return rule[1](request)
        return request.forward()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        text = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        headers = {name.lower(): value for name, value in self.headers.items()}
        answer = self.server.answer(Request(self.command, self.path, headers, text, self.server.real_port))
        if answer is LOSE:
            self.close_connection = True
            return
        status, body = answer
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_POST = do_DELETE = do_GET

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def proxy_for(server):
    with Proxy(server.port) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.02], daemon=True).start()
        yield proxy
        proxy.shutdown()
