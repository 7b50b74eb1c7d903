"""Settings for the encoding of a stream's messages."""

from pathlib import Path
from typing import Literal, Self

from pydantic import ConfigDict, Field, SecretStr, model_validator

from monitor.config.base import Abbreviated, Section, Url
from monitor.config.secrets import require_one_form


class RegistrySettings(Abbreviated):
    main_key = "url"

    url: Url
    """A schema registry with Confluent's API."""
    username: str | None = None
    password: SecretStr | None = None
    password_file: Path | None = None
    bearer_token: SecretStr | None = None
    """Instead of a user and a password."""
    bearer_token_file: Path | None = None
    ssl_cafile: Path | None = None
    """The authorities that may sign the registry's certificate, as PEM. Unset: the system's."""
    ssl_certfile: Path | None = None
    """The client's certificate for mutual TLS, as PEM."""
    ssl_keyfile: Path | None = None

    @model_validator(mode="after")
    def _consistent_login(self) -> Self:
        password = require_one_form(self, "password")
        if bool(self.username) != password:
            raise ValueError("username and password, or password_file, go together")
        if require_one_form(self, "bearer_token") and password:
            raise ValueError("give a password or a bearer token, not both")
        if (self.ssl_cafile or self.ssl_certfile) and not self.url.startswith("https:"):
            raise ValueError("certificates need a url that starts with https://")
        if self.ssl_keyfile and not self.ssl_certfile:
            raise ValueError("ssl_keyfile needs ssl_certfile")
        return self


class FormatSettings(Section):
    # Pydantic's models have a method named `schema`, so that setting has another name in code.
    model_config = ConfigDict(serialize_by_alias=True)

    type: Literal["json", "protobuf", "avro"] = "json"
    schema_file: Path | None = Field(None, alias="schema")
    """A .proto file, a descriptor set or an .avsc file. Not needed with a registry."""
    import_paths: tuple[Path, ...] = ()
    """Folders in which a .proto file's imports are, besides its own."""
    message: str | None = None
    """The protobuf message type in `schema`. Unset: the only one that no other contains."""
    length_prefixed: bool = False
    """Whether each protobuf record follows its length, so that a message may hold several."""
    registry: RegistrySettings | None = None
    records_at: str | None = Field(None, min_length=1)
    """The dotted path to a record, a list of records, or JSON held in a text field."""

    @model_validator(mode="after")
    def _fits_the_type(self) -> Self:
        if self.type == "json" and self.schema_file:
            raise ValueError("schema needs type protobuf or avro")
        if self.type != "json" and not (self.schema_file or self.registry):
            raise ValueError(f"type {self.type} needs schema or registry")
        for name in ("import_paths", "message", "length_prefixed"):
            if getattr(self, name) and self.type != "protobuf":
                raise ValueError(f"{name} needs type protobuf")
        return self
