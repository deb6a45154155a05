import re

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials


def has_valid_signature(request, access_key, secret_key, service, region):
    """Whether botocore gives a proxy's request the signature that it came with."""
    found = re.fullmatch(
        r"AWS4-HMAC-SHA256 Credential=(.*?)/\d+/(.*?)/(.*?)/aws4_request, SignedHeaders=(.*), Signature=(\w+)",
        request.headers.get("authorization", ""),
    )
    if not found or found.group(1, 2, 3) != (access_key, region, service):
        return False
    signed = {name: request.headers[name] for name in found[4].split(";")}
    again = AWSRequest(request.method, f"http://{signed['host']}{request.target}", signed, request.text.encode())
    again.context["timestamp"] = signed["x-amz-date"]
    auth = SigV4Auth(Credentials(access_key, secret_key), service, region)
    # botocore would trust the body's digest in the header.
    is_of_body = signed.get("x-amz-content-sha256", auth.payload(again)) == auth.payload(again)
    return is_of_body and auth.signature(auth.string_to_sign(again, auth.canonical_request(again)), again) == found[5]
