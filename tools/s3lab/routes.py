"""The S3 operations that the lab knows."""

from __future__ import annotations

import re

ROUTES = {  # (method, has a key, subresource) -> operation
    ("PUT", False, ""): "CreateBucket",
    ("HEAD", False, ""): "HeadBucket",
    ("GET", False, "list-type"): "ListObjectsV2",
    ("GET", False, "versions"): "ListObjectVersions",
    ("GET", False, "uploads"): "ListMultipartUploads",
    ("POST", False, "delete"): "DeleteObjects",
    ("HEAD", True, ""): "HeadObject",
    ("GET", True, ""): "GetObject",
    ("PUT", True, ""): "PutObject",
    ("DELETE", True, ""): "DeleteObject",
    ("POST", True, "uploads"): "CreateMultipartUpload",
    ("PUT", True, "uploadId"): "UploadPart",
    ("POST", True, "uploadId"): "CompleteMultipartUpload",
    ("DELETE", True, "uploadId"): "AbortMultipartUpload",
    ("GET", True, "uploadId"): "ListParts",
}
COPIES = {"PutObject": "CopyObject", "UploadPart": "UploadPartCopy"}  # What an operation is if it names a source.
HANDLERS = {op: re.sub(r"\B([A-Z])", r"_\1", op).lower() for op in [*ROUTES.values(), *COPIES.values()]}
