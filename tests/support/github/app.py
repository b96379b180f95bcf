"""A GitHub App that is installed on every repository. Its tokens expire."""

import time
from datetime import UTC, datetime
from functools import cache

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from support.github.model import Refusal


@cache
def private_key():
    return rsa.generate_private_key(65537, 2048)


class App:
    id, slug, installation = 4242, "acme-army", 77

    def __init__(self, directory):
        self.key = directory / "acme-army.private-key.pem"
        self.key.write_bytes(
            private_key().private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption())
        )
        self.env = {"GITHUB_APP_ID": str(self.id), "GITHUB_APP_KEY": str(self.key)}
        self.tokens = {}
        """Each that was given out, and when it expires."""
        self.requests = []

    def live_tokens(self):
        return [token for token, until in self.tokens.items() if time.time() < until]

    def has_signed(self, proof):
        try:
            claims = jwt.decode(proof, private_key().public_key(), ["RS256"], {"verify_iat": False})
        except jwt.PyJWTError:
            return False
        return str(claims["iss"]) == str(self.id) and claims["iat"] <= time.time() < claims["exp"] <= time.time() + 600

    def answer(self, hub, request):
        if request.path == f"/app/installations/{self.installation}/access_tokens":
            self.tokens[token := f"ghs_{self.id}_{hub.next_id()}.{'x' * 60}"] = until = time.time() + 3600
            return 201, {"token": token, "expires_at": f"{datetime.fromtimestamp(until, UTC):%Y-%m-%dT%H:%M:%SZ}"}
        if request.path.removeprefix("/repos/").removesuffix("/installation").lower() not in hub.repos:
            raise Refusal(404, "Not Found")
        return 200, {"id": self.installation, "app_id": self.id, "app_slug": self.slug}
