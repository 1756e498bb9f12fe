"""A small OpenID Connect provider on loopback. It insists on PKCE, and can be told to misbehave."""

import base64
import hashlib
import json
import secrets
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import httpx
from joserfc import jwt
from joserfc.jwk import RSAKey

CLIENT_ID, CLIENT_SECRET = "memgate", "sample-secret"
FORM = """<form method="post"><input name="sub" placeholder="sub">
<button>Authorize</button><button name="action" value="deny">Deny</button></form>"""


class Handler(BaseHTTPRequestHandler):
    def respond(self):
        address = urlsplit(self.path)
        form = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        fields = dict(parse_qsl(f"{address.query}&{form}"))
        status, headers, text = self.server.route(address.path, fields, self.headers.get("Authorization", ""))
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(text.encode())

    do_GET = do_POST = respond  # noqa: N815

    def log_message(self, *_):
        pass


def _json(value, status=200):
    return status, {"Content-Type": "application/json"}, json.dumps(value)


def new_key():
    return RSAKey.generate_key(2048, {"kid": "only"})


class Provider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.key = new_key()
        self.http = httpx.Client(trust_env=False, timeout=60)
        self.reset()

    def reset(self):
        self.people, self.grants, self.overrides, self.signer = {}, {}, {}, self.key
        self.claims_in_id_token = True

    def answer(self, url, **form):
        """Fills in the provider's form. Gives the address that it sends the browser back to."""
        return self.http.post(url, data=form).headers["Location"]

    def route(self, path, fields, credentials):
        match path:
            case "/.well-known/openid-configuration":
                names = ("authorization", "token", "userinfo")
                endpoints = {f"{name}_endpoint": f"{self.url}/{name}" for name in names}
                return _json({"issuer": self.url, "jwks_uri": f"{self.url}/keys", **endpoints})
            case "/keys":
                return _json({"keys": [self.key.as_dict(private=False)]})
            case "/authorization" if {"sub", "action"} & fields.keys():
                return self._authorize(fields)
            case "/authorization":
                return 200, {"Content-Type": "text/html"}, FORM
            case "/token":
                return self._token(fields, credentials)
            case "/userinfo":
                return _json(self._claims(credentials.removeprefix("Bearer ")))
        return _json({}, 404)

    def _claims(self, subject):
        return {"sub": subject, **self.people.get(subject, {"email": subject})}

    def _authorize(self, fields):
        code = secrets.token_hex(8)
        self.grants[code] = fields
        outcome = {"error": "access_denied"} if "action" in fields else {"code": code}
        query = urlencode({"state": fields["state"], **outcome})
        return 302, {"Location": f"{fields['redirect_uri']}?{query}"}, ""

    def _token(self, fields, credentials):
        if credentials != "Basic " + base64.b64encode(f"{CLIENT_ID}:{CLIENT_SECRET}".encode()).decode():
            return _json({"error": "invalid_client"}, 401)
        grant = self.grants.pop(fields["code"])
        digest = base64.urlsafe_b64encode(hashlib.sha256(fields["code_verifier"].encode()).digest())
        expected = (digest.decode().rstrip("="), fields["redirect_uri"])
        if (grant["code_challenge"], grant["redirect_uri"]) != expected:
            return _json({"error": "invalid_grant"}, 400)
        subject, now = grant["sub"], int(time.time())
        claims = self._claims(subject) if self.claims_in_id_token else {"sub": subject}
        claims |= {"iss": self.url, "aud": CLIENT_ID, "iat": now, "exp": now + 600, "nonce": grant["nonce"]}
        id_token = jwt.encode({"alg": "RS256", "kid": "only"}, claims | self.overrides, self.signer)
        return _json({"token_type": "Bearer", "access_token": subject, "id_token": id_token})


@contextmanager
def running_provider():
    with Provider() as provider, provider.http:
        threading.Thread(target=provider.serve_forever, args=[0.05], daemon=True).start()
        yield provider
        provider.shutdown()
