"""Requests and responses, as HTTP and XML."""

from __future__ import annotations

import asyncio
import contextlib
import re
import time
from dataclasses import dataclass, field
from http.client import responses
from urllib.parse import parse_qsl, quote_plus, unquote
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from tools.s3lab.faults import Rule
from tools.s3lab.routes import COPIES, ROUTES

XML_HEAD = '<?xml version="1.0" encoding="UTF-8"?>\n'
XMLNS = "http://s3.amazonaws.com/doc/2006-03-01/"


@dataclass(slots=True)
class Request:
    method: str
    bucket: str
    key: str
    query: dict[str, str]
    headers: dict[str, str]
    body: bytes
    batch: list[str] = field(default_factory=list)  # the keys of a DeleteObjects
    fault: Rule | None = None
    virtual_hosted: bool = False
    path: str = ""
    account: str = ""  # set for Azure

    def copied_range(self) -> slice:
        span = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("x-amz-copy-source-range", ""))
        return slice(int(span[1]), int(span[2]) + 1) if span else slice(None)

    def operation(self) -> str:
        sub = next((s for s in ("uploadId", "uploads", "delete", "list-type", "versions") if s in self.query), "")
        if not sub and any(not q.lower().startswith(("x-", "response-")) for q in self.query):
            return "Unsupported"
        op = ROUTES.get((self.method, bool(self.key), sub), "Unsupported")
        if "x-amz-copy-source" in self.headers or "x-goog-copy-source" in self.headers:
            return COPIES.get(op, "Unsupported")
        return op

    def number(self, name: str, default: int) -> int:
        text = self.query.get(name, str(default))
        require(text.isdecimal(), 400, "InvalidArgument")
        return int(text)

    def encode(self, name: str) -> str:
        return quote_plus(name, safe="/") if self.query.get("encoding-type") == "url" else name

    def metadata(self) -> dict[str, str]:
        return {k: v for k, v in self.headers.items() if k.startswith(("x-amz-meta-", "content-type"))}

    def xml(self) -> ElementTree.Element:
        with contextlib.suppress(ElementTree.ParseError):
            return ElementTree.fromstring(self.body)
        raise S3Error(400, "MalformedXML")


@dataclass(slots=True)
class Response:
    status: int = 200
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)

    def wire(self, method: str) -> bytes:
        head = f"HTTP/1.1 {self.status} {responses.get(self.status, 'Status')}\r\n"
        if self.status != 204:
            head += f"Content-Length: {len(self.body)}\r\n"
        head += "".join(f"{k}: {v}\r\n" for k, v in self.headers.items()) + "\r\n"
        return head.encode("latin-1") + (b"" if method == "HEAD" else self.body)


class S3Error(Exception):
    """Raised with an HTTP status and an S3 error code."""


def require(condition: object, status: int, code: str) -> None:
    if not condition:
        raise S3Error(status, code)


def tags(wrapper: str = "", /, **children: object) -> str:
    """Render children as XML elements, skipping None, inside `wrapper` if one is given."""
    values = {k: str(v).lower() if isinstance(v, bool) else str(v) for k, v in children.items() if v is not None}
    text = "".join(f"<{k}>{escape(v)}</{k}>" for k, v in values.items()).replace("\r", "&#13;")
    return f"<{wrapper}>{text}</{wrapper}>" if wrapper else text


def document(root: str, *rows: str, **children: object) -> Response:
    text = f'{XML_HEAD}<{root} xmlns="{XMLNS}">{tags(**children)}{"".join(rows)}</{root}>'
    return Response(200, text.encode(), {"Content-Type": "application/xml"})


def error(status: int, code: str) -> Response:
    text = XML_HEAD + tags("Error", Code=code, Message=code, RequestId="s3lab")
    return Response(status, text.encode(), {"Content-Type": "application/xml"})


def iso(when: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime(when))


async def read_chunks(reader: asyncio.StreamReader) -> bytes:
    """Decode chunked or aws-chunked framing, discarding chunk signatures and trailers."""
    chunks = []
    while size := int((await reader.readuntil(b"\r\n")).split(b";")[0], 16):
        chunks.append(await reader.readexactly(size))
        await reader.readexactly(2)
    while (await reader.readline()).strip():
        pass
    return b"".join(chunks)


async def read_request(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> Request:
    first, *lines = (await reader.readuntil(b"\r\n\r\n"))[:-4].decode("latin-1").split("\r\n")
    method, target, _ = first.split(" ")
    headers = {k.lower(): v.strip() for k, _, v in (line.partition(":") for line in lines)}
    if headers.get("expect", "").lower() == "100-continue":
        writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
    if "chunked" in headers.get("transfer-encoding", ""):
        body = await read_chunks(reader)
    else:
        body = await reader.readexactly(int(headers.get("content-length", 0)))
    streaming = headers.get("x-amz-content-sha256", "").startswith("STREAMING-")
    if body and (streaming or "aws-chunked" in headers.get("content-encoding", "")):
        inner = asyncio.StreamReader()
        inner.feed_data(body)
        inner.feed_eof()
        body = await read_chunks(inner)
    path, _, query = target.partition("?")
    host = re.fullmatch(r"([^.]+)\..+\.localhost(:\d+)?", headers.get("host", ""))
    bucket, _, key = unquote(host[1] + path if host else path[1:]).partition("/")
    return Request(
        method, bucket, key, dict(parse_qsl(query, True)), headers, body, virtual_hosted=bool(host), path=path
    )
