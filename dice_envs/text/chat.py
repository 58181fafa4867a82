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

from dice_envs.runtime.checks import check_flag, check_integer, check_positive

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

    Args:
        model: The server's name for the model.
        base_url: The server's address, like "http://127.0.0.1:8000/v1". If it is left out,
            OPENAI_BASE_URL must be set. There is no default, so nothing is paid for by accident.
        api_key: By default OPENAI_API_KEY, if that is set.
        timeout: How many seconds the server may stay silent before a request has failed.
        retries: How often a failed request is repeated. The waits double from half a second up to
            30 seconds, unless the server's `Retry-After`, in seconds, is longer.
        system_role: If false, the system message is sent as the start of the user's message.
        parameters: Further fields of each request, like `temperature` or `max_tokens`.

    Raises:
        ValueError: If an argument has a bad value, or `openai` is not installed.
    """

    _defined_by = ("model", "base_url", "system_role", "parameters")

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
                f"http://127.0.0.1:8000/v1, not {url!r}"
            )
        if parameters.get("stream") or parameters.get("n", 1) != 1 or "messages" in parameters:
            raise ValueError("a move takes one whole reply, so leave out stream, n and messages")
        self.model, self.base_url = model, url
        self.timeout = check_positive("timeout", timeout)
        self.retries = check_integer("retries", retries, 0)
        self.system_role = check_flag("system_role", system_role)
        self.parameters = json.loads(json.dumps(parameters, default=_as_dict_or_list))
        self._api_key = api_key or os.environ.get("OPENAI_API_KEY") or "none"
        self._has_connected = False
        _openai_client(self.base_url, self._api_key)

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

        completions = _openai_client(self.base_url, self._api_key).chat.completions
        try:
            response = completions.with_raw_response.create(
                model=self.model,
                messages=messages,
                extra_body=self.parameters,
                timeout=self.timeout,
            )
        except openai.APITimeoutError as error:
            raise _TransientError(f"the server timed out after {self.timeout:g} s") from error
        except openai.APIConnectionError as error:
            raise _UnreachableError(f"no connection to {self.base_url}") from error
        except openai.APIStatusError as error:
            self._has_connected = True
            retry_after = error.response.headers.get("retry-after", "")
            wait = float(retry_after) if retry_after.replace(".", "", 1).isdecimal() else 0.0
            raise _failure(error.status_code, error.response.text, wait) from error
        self._has_connected = True
        return str(response.text)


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
def _openai_client(base_url: str, api_key: str) -> Any:
    """Kept outside `ChatClient`, which can then be copied and pickled."""
    try:
        import openai
    except ModuleNotFoundError as error:
        raise ValueError("ChatClient needs the llm extra, or else: pip install openai") from error
    # The library's retries miss errors that come with status 200, so `ChatClient` does them all.
    return openai.OpenAI(base_url=base_url, api_key=api_key, max_retries=0)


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
