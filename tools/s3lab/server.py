"""Latency, accounting, faults and their control API around the buckets."""

from __future__ import annotations

import asyncio
import base64
import contextlib
import hashlib
import json
import re
import time
from collections import Counter
from dataclasses import asdict, replace
from typing import Any, cast
from urllib.parse import unquote

from tools.s3lab import azure, google
from tools.s3lab.bucket import Blob, Bucket, Config
from tools.s3lab.faults import Rule
from tools.s3lab.routes import COPIES, HANDLERS
from tools.s3lab.wire import Request, Response, S3Error, error, read_request, require

LOGGED_HEADERS = {
    "x-amz-acl",
    "x-amz-request-payer",
    "x-amz-storage-class",
    "x-amz-server-side-encryption",
    "x-amz-server-side-encryption-aws-kms-key-id",
    "x-amz-server-side-encryption-customer-key",
    "x-amz-copy-source-server-side-encryption-customer-key",
    "x-goog-user-project",
}


def refusal_by_oss(op: str, r: Request) -> Response | None:
    if not r.virtual_hosted:
        return error(403, "SecondLevelDomainForbidden")
    if "aws-chunked" in r.headers.get("content-encoding", "") or "x-amz-trailer" in r.headers:
        return error(400, "InvalidArgument")
    if r.method != "GET" and "if-none-match" in r.headers:
        return error(501, "NotImplemented")
    if op == "DeleteObjects" and "content-md5" not in r.headers:
        return error(400, "MissingArgument")
    return None


class Lab:
    def __init__(self, config: Config, buckets: list[str]) -> None:
        self.config = config
        self.buckets = {name: Bucket(config) for name in buckets}
        self.rules: list[Rule] = []
        self.log: list[dict[str, Any]] = []
        self.ops: Counter[str] = Counter()
        self.held: list[asyncio.Future[bool]] = []
        self.in_flight = self.peak_in_flight = self.connections = 0

    async def connection(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        hangups = (EOFError, ConnectionError, asyncio.LimitOverrunError, asyncio.CancelledError)
        used = False
        with contextlib.closing(writer), contextlib.suppress(*hangups):
            while True:
                try:
                    r = await read_request(reader, writer)
                except ValueError:
                    writer.write(error(400, "BadRequest").wire("GET"))
                    return
                if r.bucket != "_lab" and not used:
                    used, self.connections = True, self.connections + 1
                response = await (self.control(r) if r.bucket == "_lab" else self.serve(r))
                if response is None:
                    return
                wire = response.wire(r.method)
                at_once = wire.index(b"\r\n\r\n") + 4 if r.fault and r.fault.action == "drip" else len(wire)
                writer.write(wire[:at_once])
                await writer.drain()
                for byte in wire[at_once:]:
                    await asyncio.sleep(0.1)
                    writer.write(bytes([byte]))
                    await writer.drain()
                if r.headers.get("connection", "").lower() == "close":
                    return

    async def serve(self, r: Request) -> Response | None:
        """Account for one S3 request and answer it; None closes the connection."""
        op = azure.take_account(r) if azure.is_for_azure(r) else r.operation()
        key = r.key or r.query.get("prefix", "")
        entry: dict[str, Any] = {"seq": len(self.log), "op": op, "bucket": r.bucket, "key": key}
        entry.update(start=time.time(), end=None, status=0, token=r.headers.get("x-amz-security-token"))
        if settings := {name: r.headers[name] for name in LOGGED_HEADERS & r.headers.keys()}:
            entry["headers"] = settings
        if r.account:
            entry["keys"] = r.batch
        elif op == "DeleteObjects":
            with contextlib.suppress(S3Error):
                r.batch = entry["keys"] = [k.text or "" for k in r.xml().findall("{*}Object/{*}Key")]
        fired = [rule for rule in self.rules if rule.fires(op, r.batch or [key])]
        r.fault = fired[0] if fired else None
        entry["fault"] = r.fault and r.fault.action
        (log := self.log).append(entry)
        self.ops[op] += 1
        self.in_flight += 1
        self.peak_in_flight = max(self.peak_in_flight, self.in_flight)
        try:
            if delay := self.config.latency_ms / 1000 + self.copy_seconds(op, r):
                await asyncio.sleep(delay)
            if log is not self.log:  # a reset came in between
                return None
            response = await self.inject(op, r, r.fault) if r.fault else self.apply(op, r)
            entry["status"] = response.status if response else 0
            if response and r.account:
                return azure.as_azures(response)
            return google.as_googles(response) if response and google.is_for_google(r) else response
        finally:
            self.in_flight -= 1
            entry["end"] = time.time()

    def source_of(self, r: Request) -> Blob:
        name, _, key = unquote(r.headers["x-amz-copy-source"]).lstrip("/").partition("/")
        source = self.bucket(name).find(key)
        wanted = r.headers.get("x-amz-copy-source-if-match")
        require(wanted is None or source.has_etag(wanted), 412, "PreconditionFailed")
        return source

    def copy_seconds(self, op: str, r: Request) -> float:
        if op in COPIES.values() and "x-amz-copy-source" in r.headers:
            with contextlib.suppress(S3Error):
                return len(memoryview(self.source_of(r).data)[r.copied_range()]) / self.config.copy_mb_per_s / 1e6
        return 0

    async def inject(self, op: str, r: Request, rule: Rule) -> Response | None:
        if rule.action in ("error", "error_200"):
            return error(rule.status if rule.action == "error" else 200, rule.code)
        if rule.action == "busy" and self.in_flight > rule.limit:
            return error(rule.status, rule.code)
        if rule.action == "oss" and (refusal := refusal_by_oss(op, r)):
            return refusal
        if rule.action == "overwrite":
            r.headers = {k: v for k, v in r.headers.items() if k not in ("if-none-match", "x-oss-forbid-overwrite")}
        if rule.action == "drop_before" or (rule.action == "hang" and not await self.hold()):
            return None
        response = self.apply(op, r)
        if rule.action == "drop" or (rule.action == "hang_after" and not await self.hold()):
            return None
        return error(rule.status, rule.code) if rule.action == "error_after" else response

    def hold(self) -> asyncio.Future[bool]:
        self.held.append(asyncio.get_running_loop().create_future())
        return self.held[-1]

    def release(self, go_on: bool) -> dict[str, int]:
        held, self.held = self.held, []
        for future in held:
            future.set_result(go_on)
        return {"released": len(held)}

    def bucket(self, name: str) -> Bucket:
        require(name in self.buckets, 404, "NoSuchBucket")
        return self.buckets[name]

    def apply(self, op: str, r: Request) -> Response:
        try:
            if r.bucket == "storage" and "softDeleted" in r.query:
                return error(400, "Soft delete policy is required to list soft-deleted versions")
            require(op in HANDLERS and r.bucket, 501, "NotImplemented")
            if google.is_for_google(r) and not r.account:
                google.check(op, r)
                r = replace(r, headers=google.as_s3_headers(r))
            require(len(r.key.encode()) <= 1024, 400, "KeyTooLongError")
            if (token := r.headers.get("x-amz-security-token", "")).startswith("until-"):
                require(time.time() < float(token.removeprefix("until-")), 400, "ExpiredToken")
            if md5 := r.headers.get("content-md5"):
                require(base64.b64decode(md5) == hashlib.md5(r.body).digest(), 400, "BadDigest")
            if r.account:
                return azure.Container(self.bucket(r.bucket), r).apply(op)
            if op == "CreateBucket":
                self.buckets.setdefault(r.bucket, Bucket(self.config))
                return Response(headers={"Location": f"/{r.bucket}"})
            if op in COPIES.values():
                return cast(Response, getattr(self.bucket(r.bucket), HANDLERS[op])(r, self.source_of(r)))
            return cast(Response, getattr(self.bucket(r.bucket), HANDLERS[op])(r))
        except S3Error as e:
            return error(*e.args)
        except ValueError:
            return error(400, "InvalidArgument")

    async def control(self, r: Request) -> Response:
        try:
            status, result = 200, await self.command(r, json.loads(r.body or b"{}"))
        except TimeoutError:
            status, result = 408, {"error": "timed out", **self.stats()}
        except (ValueError, TypeError, KeyError, AttributeError, re.error, S3Error) as e:
            status, result = 400, {"error": repr(e)}
        return Response(status, json.dumps(result).encode(), {"Content-Type": "application/json"})

    def stats(self) -> dict[str, object]:
        gauges = {name: getattr(self, name) for name in ("in_flight", "peak_in_flight", "connections")}
        return {"total": len(self.log), "ops": self.ops, "held": len(self.held), **gauges}

    async def command(self, r: Request, body: Any) -> object:
        match r.method, r.key:
            case "GET", "stats":
                return self.stats()
            case "GET", "log":
                return self.log[r.number("since", 0) :]
            case "GET", "objects":
                b, prefix = self.bucket(r.query["bucket"]), r.query.get("prefix", "")
                sizes = {k: len(b.objects[k].data) for k in b.objects.order if k.startswith(prefix)}
                return {"objects": sizes, "uploads": [u for u in b.uploads.order if u[0].startswith(prefix)]}
            case "GET", "wait":
                held, in_flight = r.number("held", 0), r.number("in_flight", 1 << 30)
                async with asyncio.timeout(float(r.query.get("timeout", 10))):
                    while len(self.held) < held or self.in_flight > in_flight:
                        await asyncio.sleep(0.002)
                return self.stats()
            case "POST", "config":
                for name, value in body.items():
                    require(isinstance(value, int | float), 400, f"{name} must be a number or a boolean")
                    setattr(self.config, name, value)
                return asdict(self.config)
            case "POST", "seed":
                data = base64.b64decode(body.get("base64", "")) or body.get("text", "").encode()
                blob = Blob.of(data or bytes(body.get("size", 0)))
                objects = self.buckets.setdefault(body["bucket"], Bucket(self.config)).objects
                require(isinstance(body["keys"], list), 400, "keys must be a list")
                objects.update({str(key): replace(blob) for key in body["keys"]})
                objects.order = sorted(objects)
                return {"objects": len(objects)}
            case "POST", "reset":
                self.release(go_on=False)
                await asyncio.sleep(0)  # let the dropped requests leave in_flight
                self.rules, self.log, self.ops = [], [], Counter()
                self.peak_in_flight, self.connections = self.in_flight, 0
                if body.get("data"):
                    self.buckets = {name: Bucket(self.config) for name in self.buckets}
                return self.stats()
            case "POST", "faults":
                self.rules += [Rule(**rule) for rule in (body if isinstance(body, list) else [body])]
            case "DELETE", "faults":
                self.rules = []
            case "POST", "release":
                return self.release(go_on=not body.get("drop"))
            case other if other != ("GET", "faults"):
                raise ValueError(f"no such command: {r.method} /_lab/{r.key}")
        return [asdict(rule) for rule in self.rules]
