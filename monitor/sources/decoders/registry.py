"""A client of a schema registry with Confluent's API."""

import json
import ssl
from typing import Any
from urllib.parse import quote

from monitor.config.formats import RegistrySettings
from monitor.config.secrets import hide_secrets, read_secret
from monitor.config.tls import tls_context
from monitor.errors import InputError
from monitor.sources.decoders.confluent import SchemaId
from monitor.sources.decoders.schemas import SchemaText
from monitor.sources.web import Response, basic_login, request

_NOT_FOUND = (40401, 40402, 40403)
"""The registry's own codes for a subject, a version and a schema that it does not have."""
_MAX_REFERENCES = 200


class RegistryError(InputError):
    """The registry gave no answer to rely on. It may do so later."""


class Registry:
    """Each call waits for the answer, and raises `RegistryError` without one."""

    def __init__(self, settings: RegistrySettings) -> None:
        self._settings = settings
        self._name = f"the schema registry at {hide_secrets(settings.url)}"
        self._access()

    def schema(self, key: SchemaId) -> SchemaText | None:
        """None if the registry says that it has no such schema."""
        found = self._get(f"/schemas/{'ids' if isinstance(key, int) else 'guids'}/{key}")
        return found and self._with_references(found)

    def latest(self, subject: str) -> tuple[int, SchemaText] | None:
        found = self._get(f"/subjects/{quote(subject, safe='')}/versions/latest")
        return found and (int(found["id"]), self._with_references(found))

    def register(self, subject: str, kind: str, text: str) -> None:
        body = json.dumps({"schemaType": kind.upper(), "schema": text}).encode()
        answer = self._request(
            f"/subjects/{quote(subject, safe='')}/versions",
            ("application/vnd.schemaregistry.v1+json", body),
        )
        if answer.status != 200:
            raise RegistryError(
                f"{self._name} refuses the schema for {subject} with status {answer.status}: "
                f"{str(answer.get('message'))[:200]}"
            )

    def _with_references(self, root: dict[str, Any]) -> SchemaText:
        texts: dict[str, str] = {}
        seen = set()

        def add_references(schema: dict[str, Any]) -> None:
            for reference in schema.get("references") or ():
                name, subject = reference["name"], quote(reference["subject"], safe="")
                if name in seen:
                    continue
                seen.add(name)
                path = f"/subjects/{subject}/versions/{int(reference['version'])}?deleted=true"
                if len(seen) > _MAX_REFERENCES or (found := self._get(path)) is None:
                    raise InputError(f"the registry does not give its reference {name}")
                add_references(found)
                texts[name] = found["schema"]

        add_references(root)
        return SchemaText((root.get("schemaType") or "avro").lower(), root["schema"], texts)

    def _get(self, path: str) -> Any:
        answer = self._request(path)
        if answer.status == 200 and isinstance(answer.get("schema"), str):
            return answer.body
        # A proxy in front of a dead registry may answer 404 too, and then to everything.
        if answer.status == 404 and (
            answer.get("error_code") in _NOT_FOUND
            or isinstance(self._request("/schemas/types").body, list)
        ):
            return None
        if answer.status in (401, 403):
            raise RegistryError(f"{self._name} refuses the login: check format.registry")
        raise RegistryError(f"{self._name} answers with status {answer.status} and no schema")

    def _request(self, path: str, content: tuple[str, bytes] | None = None) -> Response:
        try:
            return request(self._settings.url.rstrip("/") + path, *self._access(), content)
        except (OSError, InputError) as error:
            untrusted = "CERTIFICATE_VERIFY_FAILED" in str(error)
            fix = ". Set format.registry.ssl_cafile to its authority" if untrusted else ""
            raise RegistryError(f"cannot reach {self._name}: {error}{fix}") from None

    def _access(self) -> tuple[ssl.SSLContext | None, str | None]:
        """Read anew for each request, so that a secret can be replaced while the daemon runs."""
        own = self._settings
        tls = None
        if own.url.startswith("https:"):
            tls = tls_context(
                ssl.Purpose.SERVER_AUTH, own.ssl_certfile, own.ssl_keyfile, cafile=own.ssl_cafile
            )
        if own.username:
            return tls, basic_login(
                own.username, read_secret(own.password, own.password_file) or ""
            )
        token = read_secret(own.bearer_token, own.bearer_token_file)
        return tls, token and f"Bearer {token}"
