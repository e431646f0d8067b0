"""Where a model is served and with which key, and keeping those secrets out of all text."""

import base64
import ipaddress
import os
import re
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from roughtape._core.errors import AgentError
from roughtape._drivers.spec import ModelSpec

HIDDEN = "[hidden]"
# A shorter key is a placeholder such as "ollama", and may well be a word of a reply.
_SECRET_CHARS = 8
# A part of the address this long may be a token.
_PATH_SECRET_CHARS = 16
_KEY_SHAPED = re.compile(r"[\w-]*\*{3,}[\w-]*|\bsk-[\w-]{8,}")


class Endpoint:
    """Making one opens no connection. `url` is empty for the provider's own address."""

    def __init__(self, ref: str, spec: ModelSpec) -> None:
        prefix = ref.partition(":")[0].upper()
        self.key_name = spec.api_key_env or f"{prefix}_API_KEY"
        self.key = os.environ.get(self.key_name, "").strip()
        self.name = f"the {'OpenAI' if prefix == 'OPENAI' else 'Anthropic'} API"
        self.url = self.host = ""
        self.query: dict[str, str] = {}
        self._secrets = {self.key}
        if address := spec.base_url.strip() or os.environ.get(f"{prefix}_BASE_URL", "").strip():
            self._read_address(address, "--base-url" if spec.base_url else f"{prefix}_BASE_URL")
        if not self.key and spec.api_key_env:
            # It is not named, in case the key itself was given by mistake.
            raise AgentError(
                f"{ref}: the variable that --api-key-env names is not set. Give the variable's "
                "name, not the key."
            )
        if not (self.key or self.url):
            raise AgentError(
                f"{ref}: there is no API key. Set {self.key_name}, or give --base-url for a "
                "server that needs none."
            )
        if not re.fullmatch(r"[ -~]*", self.key):
            raise AgentError(f"{self.key_name} holds a character that no key has. Copy it again.")
        self._secrets = {form for s in self._secrets if s for form in (s, quote(s, safe=""))}

    @property
    def is_own(self) -> bool:
        """Whether this is the provider's own service, in any of its regions."""
        return not self.url or f".{self.host}".endswith((".api.openai.com", ".api.anthropic.com"))

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"

    def scrub(self, value: Any) -> Any:
        """JSON data from the server, with no secret in it."""
        if isinstance(value, str):
            for secret in sorted(self._secrets, key=len, reverse=True):
                if len(secret) >= _SECRET_CHARS:
                    value = value.replace(secret, HIDDEN)
            return value
        if isinstance(value, dict):
            return {self.scrub(key): self.scrub(item) for key, item in value.items()}
        return [self.scrub(item) for item in value] if isinstance(value, list) else value

    def scrub_error(self, text: str) -> str:
        """An error's text, also without short secrets, parts of secrets, and masked keys."""
        text = _KEY_SHAPED.sub(HIDDEN, self.scrub(text)[:4000])
        for secret in self._secrets:
            if len(secret) < _SECRET_CHARS:
                text = re.sub(rf"(?<![\w.]){re.escape(secret)}(?!\w)", HIDDEN, text)
            for start in range(len(secret) - _SECRET_CHARS + 1):
                if (part := secret[start : start + _SECRET_CHARS]) in text:
                    text = re.sub(rf"[\w-]*{re.escape(part)}[\w-]*", HIDDEN, text)
        return text

    def _read_address(self, address: str, source: str) -> None:
        try:
            parts = urlsplit(address)
            usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            usable = False
        if not usable or not address.isprintable() or " " in address:
            raise AgentError(f"{source} is not an address such as http://localhost:11434/v1.")
        self.host = parts.hostname or ""
        self.name = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
        self.url = f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/')}"
        self.query = dict(parse_qsl(parts.query))
        self._secrets.update(self.query.values())
        self._secrets.update(s for s in parts.path.split("/") if len(s) >= _PATH_SECRET_CHARS)
        if parts.username or parts.password:
            user, password = unquote(parts.username or ""), unquote(parts.password or "")
            basic = base64.b64encode(f"{user}:{password}".encode()).decode()
            self._secrets.update((password or user, parts.password or "", basic))
