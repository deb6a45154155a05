"""s3lab: an in-memory S3 server with latency, request accounting and fault injection.

    python -m tools.s3lab [--port 0] [--latency-ms 30] [--bucket NAME]...

Binds 127.0.0.1 only and prints the port as its one line of output. Python 3.11, no dependencies.

S3 API (path-style, or as BUCKET.NAME.localhost; any credentials; signatures and x-amz-checksum-* are not checked)
    CreateBucket HeadBucket ListObjectsV2 HeadObject GetObject PutObject CopyObject DeleteObject
    DeleteObjects CreateMultipartUpload UploadPart UploadPartCopy CompleteMultipartUpload AbortMultipartUpload
    ListParts ListMultipartUploads. These are the `op` names below; ListObjectVersions and all else get 501.
    Put, Copy and Complete honour If-None-Match: * and If-Match; Get, Head and Delete If-Match.
    The first three also honour OSS's x-oss-forbid-overwrite. Copies honour x-amz-copy-source-if-match,
    and each takes time by the byte, at `copy_mb_per_s`.
    A session token `until-<Unix seconds>` is refused from then on, and logged as `token`.
    A request is read whole, waits out the latency, then is applied atomically and answered.
    As on a real store, a request that arrived whole is applied even if its client has died:
    after killing a client, call /_lab/wait?in_flight=0 before looking at the bucket.

Other stores, over the same buckets, and with the same `op` names
    Google Cloud Storage: a request with a GOOG4 signature, which is checked, or a bearer token, which may be
    `until-<Unix seconds>` too. See google.py.
    Azure Blob: a request with x-ms-version, to /ACCOUNT/CONTAINER/KEY, with any credentials. The account `hns`
    has a hierarchical namespace. The config has blobs_in_page, lease_seconds, soft_delete, and shows_blocks,
    which lets Get Blob Properties find a blob that has only uncommitted blocks. See azure.py.

Control API (JSON in and out; never delayed, counted, logged or faulted; bad input gets 400)
    GET    /_lab/stats    {total, ops: {op: count}, in_flight, peak_in_flight, held, connections}
    GET    /_lab/log      ?since=SEQ; in arrival order [{seq, op, bucket, key, start, end, status,
                          fault}], plus `keys` for DeleteObjects, and the `headers` for
                          encryption, payment, class and ACL. Times are Unix seconds; `end` is
                          null while in flight; `status` is 0 if no answer was sent.
    GET    /_lab/objects  ?bucket=B&prefix=P; {objects: {key: size}, uploads: [[key, upload id]]}
    GET    /_lab/wait     ?held=N (at least N) or ?in_flight=N (at most N), &timeout=10; then 408
    POST   /_lab/config   any of {latency_ms, min_part_size: 5242880, repeat_complete_ok: false,
                          copy_mb_per_s: 100, version_ids: false}. With the last, a Put gets a version id
                          although nothing is versioned.
                          Repeating a Complete gets NoSuchUpload, or 200 with repeat_complete_ok.
    POST   /_lab/seed     {bucket, keys: [...]} and one of {size: N}, {text: S}, {base64: S} as
                          every key's content. Creates the bucket if need be.
    POST   /_lab/reset    clears counts, log and rules, and drops requests in flight; {data: true}
                          also empties every bucket. The config stays.
    POST   /_lab/faults   adds one rule or a list; GET lists them with `seen`; DELETE clears them
    POST   /_lab/release  lets held requests go on; {drop: true} closes their connections instead

Fault rules: {action, op: "*", key: "", nth: 0, times: 1, status: 503, code: "SlowDown", limit: 0}
    `key` is a regular expression searched in the key (a listing's prefix, any key of a batch).
    nth 0 fires on every match; nth N on the Nth match and the times-1 after it (times 0: all
    after it). Each rule counts its own matches; if several fire, the oldest wins. Actions:
    error        answer `status` and `code`; not applied
    error_after  apply, then answer `status` and `code`
    error_200    answer 200 with an <Error> body of `code` (Complete, Copy); not applied
    drop         apply, then close the connection without an answer
    drop_before  close the connection; not applied
    hang         hold the request, unapplied, until /_lab/release
    hang_after   apply, then hold the answer until /_lab/release
    drip         apply, then send the answer's body at ten bytes a second
    busy         as `error`, but only if more than `limit` requests are in flight
    overwrite    apply as if it had no create-only header
    oss          refuse what OSS refuses: a path-style address, an aws-chunked body, If-None-Match,
                 a batch delete without Content-MD5
    key_error    DeleteObjects: keys matching `key` survive and are reported with `code`
    key_omit     DeleteObjects: keys matching `key` survive and are left out of the answer

To kill a client at its third Complete:
    curl $LAB/_lab/faults -d '{"action": "hang", "op": "CompleteMultipartUpload", "nth": 3}'
    client & curl "$LAB/_lab/wait?held=1"; kill -9 $!; curl $LAB/_lab/release -d '{"drop": true}'

Not modelled: versioning, TLS, bandwidth, 409 on racing conditional writes, a delimiter
in ListMultipartUploads. Keys sit in a sorted list: listing bisects it, a write shifts its tail.
"""
