"""Signs the requests on standard input again with botocore, and fails unless each arrived with that signature.

usage: signatures.py REGION SERVICE KEY SECRET TOKEN

A request is a line of JSON with `method`, `target`, `headers`, and the `body` in hex.
"""
import hashlib
import json
import sys

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

region, service, key, secret, token = sys.argv[1:]
signer = SigV4Auth(Credentials(key, secret, token), service, region)
requests = [json.loads(line) for line in sys.stdin]
wrong = 0
for sent in requests:
    headers, body = sent["headers"], bytes.fromhex(sent["body"])
    request = AWSRequest(sent["method"], f"http://{headers['host']}{sent['target']}", data=body, headers={
        "X-Amz-Date": headers["x-amz-date"], "X-Amz-Security-Token": token,
        "X-Amz-Content-SHA256": hashlib.sha256(body).hexdigest()})
    # add_auth() would take the present time.
    request.context["timestamp"] = headers["x-amz-date"]
    text = signer.string_to_sign(request, signer.canonical_request(request))
    signer._inject_signature_to_request(request, signer.signature(text, request))
    if any(headers.get(name.lower()) != value for name, value in request.headers.items()):
        wrong += 1
        print("wrongly signed:", sent["method"], sent["target"])
print(len(requests), "requests")
sys.exit(1 if wrong or not requests else 0)
