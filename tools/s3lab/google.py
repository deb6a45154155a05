"""Cloud Storage's XML interface, as its documentation has it: S3's, with other headers and credentials."""

from __future__ import annotations

import hashlib
import hmac
import re
import time
from urllib.parse import quote

from tools.s3lab.wire import Request, Response, require

SECRET_KEY = "lochan-test-secret"


def is_for_google(r: Request) -> bool:
    return r.headers.get("authorization", "").startswith(("GOOG4-", "Bearer "))


def check_signature(r: Request) -> None:
    given = re.fullmatch(
        r"GOOG4-HMAC-SHA256 Credential=[^/]+/(.+),SignedHeaders=(.+),Signature=(.+)", r.headers["authorization"]
    )
    require(given, 400, "MalformedSecurityHeader")
    assert given
    scope, names, signature = given.groups()
    require({n for n in r.headers if n.startswith("x-goog-")} <= set(names.split(";")), 400, "MalformedSecurityHeader")
    query = "&".join(f"{quote(name, safe='')}={quote(value, safe='')}" for name, value in sorted(r.query.items()))
    lines = "".join(f"{name}:{r.headers[name]}\n" for name in names.split(";"))
    request = "\n".join(
        [r.method, quote(f"/{r.bucket}/{r.key}" if r.key else r.path), query, lines, names, "UNSIGNED-PAYLOAD"]
    )
    key = f"GOOG4{SECRET_KEY}".encode()
    for part in scope.split("/"):
        key = hmac.digest(key, part.encode(), "sha256")
    text = f"GOOG4-HMAC-SHA256\n{r.headers['x-goog-date']}\n{scope}\n{hashlib.sha256(request.encode()).hexdigest()}"
    require(signature == hmac.digest(key, text.encode(), "sha256").hex(), 403, "SignatureDoesNotMatch")


def check(op: str, r: Request) -> None:
    require(not any(name.startswith("x-amz-") for name in r.headers), 400, "ExcessHeaderValues")
    require(op not in ("DeleteObjects", "UploadPartCopy"), 400, "InvalidArgument")
    token = r.headers["authorization"].removeprefix("Bearer ")
    if token.startswith("GOOG4-"):
        check_signature(r)
    elif token.startswith("until-"):
        require(time.time() < float(token.removeprefix("until-")), 401, "AuthenticationRequired")


def as_s3_headers(r: Request) -> dict[str, str]:
    """A write ignores If-None-Match, and is create-only by its generation."""
    headers = {
        re.sub("^x-goog-", "x-amz-", name): value for name, value in r.headers.items() if name != "if-none-match"
    }
    return headers | ({"if-none-match": "*"} if r.headers.get("x-goog-if-generation-match") == "0" else {})


def as_googles(response: Response) -> Response:
    return Response(
        response.status, response.body, {re.sub("^x-amz-", "x-goog-", k): v for k, v in response.headers.items()}
    )
