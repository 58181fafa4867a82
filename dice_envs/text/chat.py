"""Chat messages, a model's reply, and a client for OpenAI-compatible servers."""

import functools
import itertools
import json
import os
import random
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from time import sleep
from typing import Any

from dice_envs import migrations
from dice_envs.runtime.checks import check_flag, check_integer, check_positive
from dice_envs.text.credentials import Credentials, without_login

Messages = list[dict[str, str]]

LONGEST_BACKOFF = 30.0  # seconds
LONGEST_WAIT = 600.0  # A server that asks for a longer wait than this stops the match.
FIRST_CONTACT_RETRIES = 2  # An address that has never answered is probably wrong.


@dataclass(frozen=True)
class Reply:
    """All that a model sent back. A `complete` function may return this in place of the text.

    Attributes:
        content: The text, which is the only part that is searched for a move.
        reasoning: The thoughts that the server returned apart from the text.
        refusal: The model's words, if it declined to answer.
        finish_reason: Why it stopped, in the server's words. A reply that was cut off, as by
            "length" or "content_filter", is never played.
    """

    content: str = ""
    reasoning: str = ""
    refusal: str = ""
    finish_reason: str = ""

    @property
    def is_cut_off(self) -> bool:
        """Whether something stopped the model before it had finished."""
        reason = self.finish_reason.lower()
        return any(word in reason for word in ("length", "max_", "filter", "safety", "abort"))


class ChatError(RuntimeError):
    """The server gave no reply."""


class _TransientError(ChatError):
    """A failure that another request may not meet. `wait` is the server's Retry-After."""

    def __init__(self, message: str, wait: float = 0.0) -> None:
        super().__init__(message)
        self.wait = wait


class _UnreachableError(_TransientError):
    """The connection failed."""


class ChatClient:
    """A model behind an OpenAI-compatible server, as the `complete` of a `LanguagePlayer`.

    It needs the `openai` library. Calling it with messages returns a `Reply`.

    A request is repeated after a time-out, a rate limit, a lost connection, a status of 408, 409 or
    5xx, or a body that has an `error` or lacks a reply. Any other 4xx status, a spent quota, or a
    `Retry-After` of over ten minutes stops the match at once, with the server's message. If the
    server has never answered, three failed attempts to connect stop the match.

    Content that comes in chunks is joined. Reasoning that comes beside the content goes only into
    the transcript. A refusal, or a reply that is cut off, filtered or empty, is an invalid reply
    whatever its text says. An empty turn is never sent back to the server.

    A pickle of the client holds no key and no header. Processes that this one starts still get
    them, through an environment variable.

    Args:
        model: The server's name for the model.
        base_url: The server's address, like "http://127.0.0.1:8000/v1". If it is left out,
            OPENAI_BASE_URL must be set. There is no default, so nothing is paid for by accident.
        api_key: By default OPENAI_API_KEY, but only if the address is OpenAI's own or that in
            OPENAI_BASE_URL. With "", no key is sent.
        timeout: How many seconds the server may stay silent before a request has failed.
        retries: How often a failed request is repeated. The waits double from half a second up to
            30 seconds, unless the server's `Retry-After`, in seconds, is longer.
        system_role: If false, the system message is sent as the start of the user's message.
        parameters: Further fields of each request, like `temperature` or `max_tokens`. As in the
            `openai` library, `extra_body` adds to those, `extra_headers` are sent as headers, and
            `extra_query` goes into the address.

    Raises:
        ValueError: If an argument has a bad value, or `openai` is not installed.
    """

    _defined_by = ("model", "base_url", "system_role", "parameters", "_query")
    __setstate__ = functools.partialmethod(migrations.load_chat_client, given=Credentials.given)

    def __init__(
        self,
        model: str,
        base_url: str | None = None,
        api_key: str | None = None,
        *,
        timeout: float = 300,
        retries: int = 8,
        system_role: bool = True,
        **parameters: Any,
    ) -> None:
        if not (isinstance(model, str) and model):
            raise ValueError(f"model must be the server's name for a model, not {model!r}")
        url = os.environ.get("OPENAI_BASE_URL") if base_url is None else base_url
        if not (isinstance(url, str) and url.startswith(("http://", "https://"))):
            raise ValueError(
                "base_url, or else OPENAI_BASE_URL, must be the server's address, like "
                f"http://127.0.0.1:8000/v1, not {str(url).rpartition('@')[2]!r}"
            )
        headers = parameters.pop("extra_headers", None) or {}
        self._credentials = Credentials.given(url, api_key, headers)
        del api_key, headers  # some tracebacks show the local variables
        parameters = json.loads(json.dumps(parameters, default=_as_dict_or_list))
        self._query, body = (parameters.pop(f"extra_{k}", None) or {} for k in ("query", "body"))
        if not (isinstance(self._query, dict) and isinstance(body, dict)):
            raise ValueError("extra_body and extra_query must be mappings")
        self.parameters = parameters = parameters | body
        if parameters.get("stream") or parameters.get("n", 1) != 1 or "messages" in parameters:
            raise ValueError("a move takes one whole reply, so leave out stream, n and messages")
        self.model, self.base_url = model, without_login(url)
        self.timeout = check_positive("timeout", timeout)
        self.retries = check_integer("retries", retries, 0)
        self.system_role = check_flag("system_role", system_role)
        self._has_connected = False
        _openai_client(self.base_url, os.getpid())

    def __call__(self, messages: Messages) -> Reply:
        if not self.system_role:
            messages = alternating(
                each | {"role": "user"} if each["role"] == "system" else each for each in messages
            )
        failures = 0
        while True:
            try:
                return _reply_in(self._post(messages))
            except _TransientError as error:
                is_absent = isinstance(error, _UnreachableError) and not self._has_connected
                limit = min(self.retries, FIRST_CONTACT_RETRIES) if is_absent else self.retries
                if failures >= limit or error.wait > LONGEST_WAIT:
                    raise ChatError(f"{error} (attempts: {failures + 1})") from error
                backoff = min(0.5 * 2 ** min(failures, 10), LONGEST_BACKOFF)
                # The jitter keeps the tables of a match from all asking again at one moment.
                sleep(max(error.wait, backoff) * random.SystemRandom().uniform(1, 1.25))
                failures += 1

    def _post(self, messages: Messages) -> str:
        import openai

        completions = _openai_client(self.base_url, os.getpid()).chat.completions
        hidden_in = self._credentials.hidden_in
        try:
            response = completions.with_raw_response.create(
                model=self.model,
                messages=messages,
                extra_body=self.parameters,
                extra_headers=self._credentials.headers,
                extra_query=self._query,
                timeout=self.timeout,
            )
        except openai.APITimeoutError:
            failure: ChatError = _TransientError(f"the server timed out after {self.timeout:g} s")
        except openai.APIConnectionError as error:
            cause = hidden_in(str(error.__cause__))
            failure = _UnreachableError(f"no connection to {self.base_url} ({cause})")
        except openai.APIStatusError as error:
            self._has_connected, said = True, hidden_in(error.response.text)
            retry_after = error.response.headers.get("retry-after", "")
            wait = float(retry_after) if retry_after.replace(".", "", 1).isdecimal() else 0.0
            if error.status_code in (401, 403):
                said = f"{said:.300} ({self._credentials.advice})"
            failure = _failure(error.status_code, said, wait)
        else:
            self._has_connected = True
            return hidden_in(str(response.text))
        # The library's error holds the key, and raising inside `except` would attach it.
        raise failure


def alternating(messages: Iterable[Mapping[str, str]]) -> Messages:
    """Drop empty turns, and join neighbours of one role. Several servers refuse either."""
    spoken = (message for message in messages if str(message["content"]).strip())
    joined = []
    for _, run in itertools.groupby(spoken, lambda message: message["role"]):
        first, *rest = run
        content = first["content"]
        for message in rest:
            content = f"{content}\n\n{message['content']}"
        joined.append({**first, "content": content})
    return joined


@functools.cache
def _openai_client(base_url: str, process: int) -> Any:
    """Kept outside `ChatClient`, which can then be pickled. A fork must not share connections."""
    try:
        import openai
    except ModuleNotFoundError as error:
        raise ValueError("ChatClient needs the llm extra, or else: pip install openai") from error
    # The library's retries miss errors that come with status 200, so `ChatClient` does them all.
    # Its older releases cannot make a connection by themselves with a newer httpx.
    client = openai.OpenAI(
        base_url=base_url, api_key="none", max_retries=0, http_client=openai.DefaultHttpxClient()
    )
    # The library takes these from the environment, and would send them to any address.
    client.organization, client.project, client._custom_headers = None, None, {}
    return client


def _as_dict_or_list(value: Any) -> Any:
    if not isinstance(value, Iterable):
        raise ValueError(f"a request's parameters must be values that JSON can hold, not {value!r}")
    return dict(value) if isinstance(value, Mapping) else list(value)


def _failure(status: Any, said: str, wait: float = 0.0) -> ChatError:
    message = f"the server failed with {status or 'an error'}: {said:.500}"
    is_our_fault = isinstance(status, int) and 300 <= status < 500 and status not in (408, 409, 429)
    if is_our_fault or "insufficient_quota" in said:
        advice = "; if it takes no system role, give ChatClient system_role=False"
        return ChatError(message + advice * ("system" in said.lower()))
    return _TransientError(message + f"; it asks to wait {wait:g} s" * bool(wait), wait)


def _reply_in(response: str) -> Reply:
    try:
        body = json.loads(response)
        choice = (body.get("choices") or [{}])[0]
        if error := body.get("error") or choice.get("error"):
            raise _failure(error.get("code") if isinstance(error, dict) else None, str(error))
        if choice.get("finish_reason") == "error":
            raise _failure(None, response)
        message = choice["message"]
        reasoning = message.get("reasoning_content") or message.get("reasoning")
        parts = {"content": "", "reasoning": _text(reasoning)}
        parts["refusal"] = _text(message.get("refusal"))
        chunks = message.get("content")
        for chunk in chunks if isinstance(chunks, list) else [chunks]:
            kind = chunk.get("type", "") if isinstance(chunk, dict) else ""
            is_reasoning = "think" in kind or "reason" in kind
            part = "reasoning" if is_reasoning else "refusal" if kind == "refusal" else "content"
            parts[part] += _text(chunk)
        return Reply(**parts, finish_reason=str(choice.get("finish_reason") or ""))
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise _TransientError(f"the server sent no chat completion: {response!r:.300}") from error


def _text(chunk: Any) -> str:
    """The text in a string, in a chunk like {"type": "text", "text": …}, or in a list of them."""
    if isinstance(chunk, list):
        return "".join(map(_text, chunk))
    if isinstance(chunk, dict):
        return _text([chunk.get(key) for key in ("text", "thinking", "reasoning", "refusal")])
    # Half of a surrogate pair could not be sent back to the server.
    return chunk.encode(errors="replace").decode() if isinstance(chunk, str) else ""
