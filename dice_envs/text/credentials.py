"""The secrets of a `ChatClient`, which go only to their own server and into no file."""

import base64
import os
import secrets
from collections.abc import Mapping
from json import dumps, loads
from multiprocessing.reduction import ForkingPickler
from typing import Any, Self
from urllib.parse import unquote, urlsplit

SHORTEST_SECRET = 8  # characters; a shorter value is a placeholder, or may occur by chance
_VARIABLES: dict[str, str] = {}  # by their value


class Credentials:
    """The headers that a client sends. A pickle holds only the name of an environment variable.

    Child processes inherit that variable. A key from OPENAI_API_KEY needs none, since they find it
    there. A pool of `multiprocessing` may be running already, so it gets the headers by its pipe.
    """

    def __init__(self, base_url: str, given: Mapping[str, str], variable: str = "") -> None:
        self._base_url, self._variable = base_url, variable
        self.advice = (  # for when the server refuses them
            "a pickled client has no key in a process that its maker did not start; make a new one"
            if variable and not given
            else "check api_key; OPENAI_API_KEY goes only to OpenAI and to OPENAI_BASE_URL"
        )
        self.headers = _from_environment(base_url) | dict(given)
        for name, value in self.headers.items():
            if not (isinstance(value, str) and value.isascii() and value.isprintable()):
                raise ValueError(f"the key, or the header {name}, must be one line of ASCII text")

    @classmethod
    def given(cls, url: str, api_key: str | None, headers: Mapping[str, str]) -> Self:
        """`url` may hold a user's name and password."""
        if not (isinstance(api_key, str | None) and isinstance(headers, Mapping)):
            raise ValueError("api_key must be text, and extra_headers a mapping from names to text")
        own, parts = {}, urlsplit(url)
        if api_key is not None:
            own["Authorization"] = f"Bearer {api_key.strip() or 'none'}"
        if parts.username is not None:
            login = unquote(f"{parts.username}:{parts.password or ''}").encode()
            own["Authorization"] = f"Basic {base64.b64encode(login).decode()}"
        own |= {k.title() if k.lower() == "authorization" else k: v for k, v in headers.items()}
        credentials = cls(without_login(url), own)
        if own:
            name = _VARIABLES.setdefault(dumps(own), f"DICE_ENVS_KEY_{secrets.randbits(64):X}")
            credentials._variable, os.environ[name] = name, dumps(own)
        return credentials

    def hidden_in(self, text: str) -> str:
        """Servers quote a key that they refuse."""
        for name, value in self.headers.items():
            secret = value.rpartition(" ")[2]
            if is_credential(name) and len(secret) >= SHORTEST_SECRET:
                text = text.replace(secret, "[hidden]")
        return text

    def __reduce__(self) -> tuple[Any, ...]:
        return _inherited, (self._base_url, self._variable)

    def __deepcopy__(self, memo: Any) -> Self:
        return self


def _inherited(base_url: str, variable: str) -> Credentials:
    return Credentials(base_url, loads(os.environ.get(variable, "{}")), variable)


ForkingPickler.register(
    Credentials, lambda each: (Credentials, (each._base_url, each.headers, each._variable))
)


def is_credential(name: str) -> bool:
    return any(word in name.lower() for word in ("auth", "key", "token", "secret", "password"))


def without_login(url: str) -> str:
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()


def _from_environment(base_url: str) -> dict[str, str]:
    """The environment's key is meant for OpenAI, or for the address that the environment names."""
    parts, named = urlsplit(base_url), without_login(os.environ.get("OPENAI_BASE_URL", ""))
    is_openai = parts.scheme == "https" and f".{parts.hostname}".endswith(".api.openai.com")
    if not (is_openai or base_url.rstrip("/") == named.rstrip("/")):
        return {"Authorization": "Bearer none"}
    headers = {"Authorization": f"Bearer {os.environ.get('OPENAI_API_KEY', '').strip() or 'none'}"}
    names = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}
    return headers | {key: os.environ[name] for key, name in names.items() if os.environ.get(name)}
