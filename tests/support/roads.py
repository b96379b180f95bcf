"""A gateway, Bedrock and Vertex on loopback. Each speaks its service's protocol, and refuses a wrong credential.

`variables` sets claude up for one, with every address explicit and every metadata lookup off.
"""

import base64
import json
import os
import re
import struct
import zlib
from pathlib import Path
from urllib.parse import parse_qs, unquote

from army.demo.model import HttpError, Request, ScriptedModel
from support.github.network import private_certificate

SECRET = "planted-road-secret"
"""Every credential here starts with it."""
NO_METADATA = {"AWS_EC2_METADATA_DISABLED": "true", "METADATA_SERVER_DETECTION": "none"}
_AVAILABLE = {"type": "message", "role": "assistant", "content": [], "usage": {"input_tokens": 1, "output_tokens": 1}}
"""On a cloud, claude first asks each model for one token, unstreamed, to see which of them the account has."""


def _request(model, headers, body):
    fields = json.loads(body) | {"model": unquote(model)}
    return _AVAILABLE if fields["max_tokens"] == 1 else Request(fields, headers)


class Road(ScriptedModel):
    def use_tls(self, context):
        """Returns its new address."""
        self._server.socket = context.wrap_socket(self._server.socket, server_side=True, do_handshake_on_connect=False)
        self._server.handle_error = lambda *_: None  # A client may fail its handshake.
        self.url = self.url.replace("http:", "https:")
        return self.url


class Gateway(Road):
    """Takes `key` as an API key, as a bearer token, or in its own header. Like LiteLLM, it repeats a wrong one."""

    key = f"{SECRET}-of-the-gateway"

    def variables(self, _directory):
        return {"ANTHROPIC_BASE_URL": f"{self.url}/anthropic", "ANTHROPIC_AUTH_TOKEN": self.key}

    def route(self, path, headers, body):
        names = ("x-gateway-pass", "authorization", "x-api-key")
        given = next(filter(None, map(headers.get, names)), "").removeprefix("Bearer ")
        if given != self.key:
            return HttpError(401, f"Authentication Error, Invalid proxy server token passed: {given}", "auth_error")
        return super().route(path.removeprefix("/anthropic"), headers, body)


class Bedrock(Road):
    STREAM_TYPE = "application/vnd.amazon.eventstream"
    KEY_ID, SECRET_KEY, SESSION, API_KEY = (
        "DUMMYACCESSKEYID",
        f"{SECRET}-of-aws",
        f"{SECRET}-session",
        f"{SECRET}-bearer",
    )

    def variables(self, _directory):
        return self.place | {
            "AWS_ACCESS_KEY_ID": self.KEY_ID,
            "AWS_SECRET_ACCESS_KEY": self.SECRET_KEY,
            "AWS_SESSION_TOKEN": self.SESSION,
        }

    @property
    def place(self):
        """Without a credential."""
        addresses = dict.fromkeys(("ANTHROPIC_BEDROCK_BASE_URL", "AWS_ENDPOINT_URL"), self.url)
        return {"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_REGION": "eu-west-1", **addresses, **NO_METADATA}

    def route(self, path, headers, body):
        given = headers.get("authorization", "")
        is_signed = re.match(rf"AWS4-HMAC-SHA256 Credential={self.KEY_ID}/\d+/eu-west-1/bedrock/", given)
        if given != f"Bearer {self.API_KEY}" and not (
            is_signed and headers.get("x-amz-security-token") == self.SESSION
        ):
            return HttpError(
                403, "The security token included in the request is invalid.", "UnrecognizedClientException"
            )
        if path == "/inference-profiles":
            return {"inferenceProfileSummaries": []}
        if not (found := re.fullmatch(r"/model/(.+)/invoke(-with-response-stream)?", path)):
            return HttpError(404, "Unknown operation", "UnknownOperationException")
        return _request(found[1], headers, body)

    def frame(self, event):
        """One message of AWS's event stream: two lengths, a checksum, headers, the payload and another checksum."""
        if message := event.get("message"):  # Bedrock names the model, and not the profile that was asked for.
            message["model"] = next(
                iter(re.findall(r"claude-[\w-]+?(?=-v\d|$)", message["model"])), "claude-sonnet-4-5"
            )
        fields = {b":event-type": b"chunk", b":content-type": b"application/json", b":message-type": b"event"}
        headers = b"".join(
            bytes([len(name)]) + name + struct.pack(">BH", 7, len(value)) + value for name, value in fields.items()
        )
        payload = json.dumps({"bytes": base64.b64encode(json.dumps(event).encode()).decode()}).encode()
        return _summed(_summed(struct.pack(">II", 16 + len(headers) + len(payload), len(headers))) + headers + payload)

    def refusal(self, error):
        return {"x-amzn-errortype": error.type, **error.headers}, {"message": error.message}


def _summed(data):
    return data + struct.pack(">I", zlib.crc32(data))


class Vertex(Road):
    """With Google's token exchange: only a federated credential's file can name another address for its tokens."""

    SUBJECT, TOKEN = f"{SECRET}-of-the-workload", f"ya29.{SECRET}-of-google"

    @property
    def place(self):
        """Without a credential."""
        return {
            "CLAUDE_CODE_USE_VERTEX": "1",
            "ANTHROPIC_VERTEX_BASE_URL": f"{self.url}/v1",
            "ANTHROPIC_VERTEX_PROJECT_ID": "acme-models",
            "CLOUD_ML_REGION": "us-east5",
            **NO_METADATA,
        }

    def variables(self, directory):
        # claude takes that address only if it is https, and listed.
        context, certificate = private_certificate(directory, "*.googleapis.com")
        self.grants = []
        self.use_tls(context)
        (subject := directory / "identity").write_text(self.SUBJECT)
        account = {
            "type": "external_account",
            "audience": "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/a/providers/b",
            "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
            "token_url": f"{self.url}/v1/token",
            "credential_source": {"file": str(subject)},
            "client_id": "army",
            "client_secret": f"{SECRET}-of-the-client",
        }
        (file := directory / "google.json").write_text(json.dumps(account))
        return self.place | {
            "GOOGLE_APPLICATION_CREDENTIALS": str(file),
            "CLAUDE_CODE_GOOGLE_CREDENTIAL_HOSTS": self.url.removeprefix("https://"),
            "NODE_EXTRA_CA_CERTS": str(certificate),
        }

    def route(self, path, headers, body):
        if path == "/v1/token":
            if parse_qs(body.decode())["subject_token"] != [self.SUBJECT]:
                return HttpError(400, "ID Token issued at 1 is stale to sign-in.", "invalid_grant")
            return {"access_token": self.TOKEN, "token_type": "Bearer", "expires_in": 3600}
        if path.endswith("/token"):  # Google's own, for a service account's key or a gcloud login
            self.grants.append(parse_qs(body.decode())["grant_type"][0])
            return {"access_token": self.TOKEN, "token_type": "Bearer", "expires_in": 3600}
        if headers.get("authorization") != f"Bearer {self.TOKEN}":
            return HttpError(401, "Request had invalid authentication credentials.", "UNAUTHENTICATED")
        models = "/v1/projects/acme-models/locations/us-east5/publishers/anthropic/models"
        if not (found := re.fullmatch(rf"{models}/(claude.+):(streamR|r)awPredict", path)):
            return HttpError(404, "Not found", "NOT_FOUND")
        return _request(found[1], headers, body)

    def refusal(self, error):
        if error.type == "invalid_grant":
            return {}, {"error": error.type, "error_description": error.message}
        return error.headers, {"error": {"code": error.status, "message": error.message, "status": error.type}}


ROADS = {"gateway": Gateway, "bedrock": Bedrock, "vertex": Vertex}


def claude_settings(**settings):
    """Writes the user's own settings of Claude Code."""
    (Path.home() / ".claude").mkdir(exist_ok=True)
    (Path.home() / ".claude/settings.json").write_text(json.dumps(settings))


def aws_profile(file):
    """Writes the stand-in's credential as a profile, and returns the variables that choose it."""
    keys = {"access_key_id": Bedrock.KEY_ID, "secret_access_key": Bedrock.SECRET_KEY, "session_token": Bedrock.SESSION}
    file.parent.mkdir(exist_ok=True)
    file.write_text("[claude]\n" + "".join(f"aws_{name} = {value}\n" for name, value in keys.items()))
    return {"AWS_PROFILE": "claude", "AWS_SHARED_CREDENTIALS_FILE": str(file)}


def take_road(variables):
    """Puts these in place of the key that the tests usually have. Anthropic's address stays one that leads nowhere."""
    del os.environ["ANTHROPIC_API_KEY"]
    os.environ.update({"ANTHROPIC_BASE_URL": "http://127.0.0.1:9", **NO_METADATA, **variables})
