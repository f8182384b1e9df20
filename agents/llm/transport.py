"""One request through the OpenAI SDK, with limits on time and size. The caller counts and retries."""

import threading
import time
from collections.abc import Iterator
from functools import cache, lru_cache
from importlib import import_module
from typing import Any

import openai

from regret_envs import limits
from regret_envs.agents.llm.ledger import NotSent
from regret_envs.agents.llm.server_errors import Response, TransientError
from regret_envs.errors import EpisodeFailed

# The SDK's own HTTP library, which has another name from one version to the next.
_http: Any = import_module(openai.DefaultHttpxClient.__base__.__module__.partition(".")[0])
_tls_context = cache(_http.create_ssl_context)  # loading the certificates takes longer than many a request
_ONE_CLIENT = threading.Lock()  # or each of the threads that begin together would build its own


class _ResponseTooLarge(Exception):
    """The response has more than `limits.RESPONSE_BYTES`."""


def post(base_url: str | None, key: str, timeout: float, arguments: dict[str, Any]) -> Response:
    model, messages, rest = arguments["model"], arguments["messages"], dict(arguments)
    try:
        with _ONE_CLIENT:
            completions = _client(base_url, key, timeout).chat.completions
        answer = completions.with_raw_response.create(
            model=model, messages=messages, extra_body=rest
        ).http_response
    except openai.APIStatusError as error:
        answer = error.response
    except (openai.APIConnectionError, _http.HTTPError, _ResponseTooLarge) as error:
        cause = error.__cause__ if isinstance(error, openai.APIConnectionError) else error
        if isinstance(cause, _ResponseTooLarge):
            raise EpisodeFailed(
                f"the server's answer is larger than the limit of {limits.RESPONSE_BYTES:,} bytes"
            ) from None
        if isinstance(cause, _http.ConnectError | _http.ConnectTimeout):
            raise NotSent from None
        is_late = isinstance(cause, _http.TimeoutException)
        raise TransientError(
            f"no answer within timeout={timeout:g} seconds" if is_late else "the connection was dropped"
        ) from None
    return Response(answer.status_code, answer.headers, answer.text)


@lru_cache(maxsize=8)
def _client(base_url: str | None, key: str, timeout: float) -> openai.OpenAI:
    def set_deadline(request: Any) -> None:
        request.extensions["deadline"] = time.monotonic() + timeout

    def limit_stream(response: Any) -> None:
        response.stream = _LimitedStream(response.stream, response.request.extensions["deadline"])

    return openai.OpenAI(
        base_url=base_url,
        api_key=key,
        timeout=timeout,
        max_retries=0,
        default_headers={"Accept-Encoding": "identity"},  # so that the limit is on the true size
        http_client=openai.DefaultHttpxClient(
            verify=_tls_context(), event_hooks={"request": [set_deadline], "response": [limit_stream]}
        ),
    )


class _LimitedStream(_http.SyncByteStream):  # type: ignore[misc]
    """The library's own timeout starts again with every byte, so a slow trickle would never reach it."""

    def __init__(self, stream: Any, deadline: float) -> None:
        self._stream, self._deadline = stream, deadline

    def __iter__(self) -> Iterator[bytes]:
        size = 0
        for chunk in self._stream:
            if (size := size + len(chunk)) > limits.RESPONSE_BYTES:
                raise _ResponseTooLarge
            if time.monotonic() > self._deadline:
                raise _http.ReadTimeout("the whole answer took too long")
            yield chunk

    def close(self) -> None:
        self._stream.close()
