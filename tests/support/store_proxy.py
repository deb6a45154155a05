"""A server in front of s3lab, which changes its replies."""

import contextlib
import http.client
import threading
import urllib.parse
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextlib.contextmanager
def in_front_of(lab, handle):
    """Gives the endpoint, which also serves as a proxy.  `handle(headers, forward)` and `forward()` give a status, headers and a body."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self):
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))

            def forward():
                with contextlib.closing(http.client.HTTPConnection(urllib.parse.urlsplit(lab.endpoint).netloc)) as real:
                    real.request(self.command, self.path.removeprefix(lab.endpoint), sent, dict(self.headers))
                    reply = real.getresponse()
                    # The body goes on in one piece, and Azurite spells its length in lower case.
                    length = reply.getheader("Content-Length")
                    del reply.headers["Transfer-Encoding"], reply.headers["Content-Length"]
                    headers = dict(reply.getheaders()) | ({"Content-Length": length} if length else {})
                    return reply.status, headers, reply.read()

            status, headers, body = handle(self.headers, forward)
            if self.command != "HEAD" or "Content-Length" not in headers:
                headers["Content-Length"] = len(body)
            self.send_response_only(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else body)

        do_HEAD = do_PUT = do_POST = do_DELETE = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
