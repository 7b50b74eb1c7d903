"""Small HTTP services on loopback: a schema registry, and an OAuth token endpoint."""

import base64
import json
import re
import ssl
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

from tests.services.process import free_port


class Service:
    """`with` serves `answer(path, authorization, body)`, which gives a status and a JSON value."""

    def __init__(self, authority=None):
        self.port = free_port()
        self.url = f"http{'s' if authority else ''}://127.0.0.1:{self.port}"
        self.requests = []
        self._authority = authority
        self._server = None

    def start(self):
        service = self

        class Handler(BaseHTTPRequestHandler):
            def respond(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
                path = urlsplit(self.path).path
                service.requests.append(path)
                status, value = service.answer(path, self.headers.get("Authorization"), body)
                content = json.dumps(value).encode()
                self.send_response(status)
                self.send_header("Content-Length", str(len(content)))
                self.end_headers()
                self.wfile.write(content)

            do_GET = do_POST = respond  # noqa: N815

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        if self._authority:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            context.load_cert_chain(*self._authority.issue("service"))
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    __enter__ = start

    def __exit__(self, *error):
        self.stop()


def basic(user, password):
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


class Registry(Service):
    """The part of Confluent's documented API that its serializers and labelmon use."""

    def __init__(self, authority=None, login=None):
        super().__init__(authority)
        self.login = login
        self.failure = None
        """A status to answer everything with."""
        self.schemas = []

    def add(self, subject, schema, kind="AVRO", references=()):
        entry = {"subject": subject, "schema": schema, "references": list(references)}
        entry |= {} if kind == "AVRO" else {"schemaType": kind}
        for known in self.schemas:
            if entry.items() <= known.items():
                return known
        version = 1 + sum(known["subject"] == subject for known in self.schemas)
        entry |= {"id": len(self.schemas) + 1, "guid": str(uuid.uuid4()), "version": version}
        self.schemas.append(entry)
        return entry

    def answer(self, path, authorization, body):
        if self.failure:
            return self.failure, "no upstream"
        if self.login and authorization != self.login:
            return 401, {"error_code": 401, "message": "Unauthorized"}
        if path == "/schemas/types":
            return 200, ["JSON", "PROTOBUF", "AVRO"]
        if body and (asked := re.fullmatch(r"/subjects/([^/]+)(/versions)?", path)):
            sent = json.loads(body)
            kind, references = sent.get("schemaType", "AVRO"), sent.get("references") or ()
            return 200, self.add(unquote(asked[1]), sent["schema"], kind, references)
        if asked := re.fullmatch(r"/schemas/(id|guid)s/(.+)", path):
            if asked[1] == "id" and int(asked[2]) >= 2**31:  # no Java int, so no such route
                return 404, {"error_code": 404, "message": "HTTP 404 Not Found"}
            found, code = [one for one in self.schemas if str(one[asked[1]]) == asked[2]], 40403
        elif asked := re.fullmatch(r"/subjects/([^/]+)/versions/(\w+)", path):
            versions = [one for one in self.schemas if one["subject"] == unquote(asked[1])]
            found = [one for one in versions if asked[2] in ("latest", str(one["version"]))]
            code = 40402 if versions else 40401
        else:
            found, code = [], 404
        return (200, found[-1]) if found else (404, {"error_code": code, "message": "Not found"})


class TokenEndpoint(Service):
    """Gives unsigned tokens for client credentials, which Kafka's own test validator accepts."""

    CLIENT, SECRET = "labelmon", "a secret/with:signs"

    def __init__(self, lifetime=3600, authority=None):
        super().__init__(authority)
        self.lifetime = lifetime
        self.tokens = []
        self.forms = []

    def answer(self, path, authorization, body):
        self.forms.append(form := parse_qs(body))
        if form.get("grant_type") != ["client_credentials"]:
            return 400, {"error": "unsupported_grant_type"}
        login = base64.b64decode((authorization or "").removeprefix("Basic ")).decode()
        if list(map(unquote, login.split(":"))) != [self.CLIENT, self.SECRET]:
            return 401, {"error": "invalid_client"}
        now = time.time()
        claims = {"sub": self.CLIENT, "iat": now, "exp": now + self.lifetime}
        parts = (json.dumps(part).encode() for part in ({"alg": "none"}, claims))
        token = "".join(f"{base64.urlsafe_b64encode(one).decode().rstrip('=')}." for one in parts)
        self.tokens.append(token)
        return 200, {"access_token": token, "token_type": "Bearer", "expires_in": self.lifetime}
