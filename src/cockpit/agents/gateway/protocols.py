"""What the gateway has to know of each provider's API: what a request may ask for, and where a reply has its usage."""

import re
from typing import Any, ClassVar

Json = dict[str, Any]
# Matches the requests that cost nothing: listing models and counting tokens.
FREE = re.compile(r"GET .*/models(/[^/]+)?|POST .*(/messages/count_tokens|:countTokens)")
_FETCHED = ("file_id", "file_url", "fileUri", "file_uri")


class Forbidden(Exception):
    """The request asks for something whose cost has no bound, or that would make the provider fetch from elsewhere."""


class Exchange:
    """One request with its reply. A request of the wrong shape raises one of `big_json.MALFORMED`."""

    provider: ClassVar[tuple[str, str]]  # how genai-prices names the API
    refusal_status: ClassVar[int] = 402  # the HTTP status that makes this API's agents give up soonest
    usual_limit: ClassVar[int] = 32_768  # the limit on output for a request that sets none
    tools: ClassVar[str]  # a regex for the types of tools that the agent runs itself
    forbidden: ClassVar[tuple[str, ...]]

    def __init__(self, path: str, body: Json) -> None:
        self.body, self.model = body, str(body.get("model") or "")
        self.usage: Json = {}
        self.is_whole = False  # the provider has said that the reply is over, perhaps with an error
        self.replied_as = ""  # the model that really replied

    def check(self) -> None:
        asked = [name for name in self.forbidden if self.body.get(name)]
        asked += [f"the tool {kind}" for kind in self._tool_types() if not re.fullmatch(self.tools, kind)]
        if {self.body.get("service_tier"), self.body.get("speed")} & {"priority", "fast", "ultrafast"}:
            asked.append("a faster tier")
        if self.body.get("n", 1) not in (None, 1):
            asked.append("several replies")
        if asked:
            raise Forbidden(f"cockpit's gateway cannot bound the cost of {asked[0]}")

    @property
    def own_limit(self) -> int:
        """The limit on output that the request has, or 0."""
        return int(self.body.get(self._limit_name()) or 0)

    @property
    def asked_limit(self) -> int:
        return max(1, self.own_limit or self.usual_limit)

    def set_limit(self, tokens: int) -> None:
        self.body[self._limit_name()] = tokens

    def see(self, event: Json) -> bool:
        """Reads one event of a stream, or a whole reply. Returns whether to pass it on to the agent."""
        raise NotImplementedError

    def usage_body(self) -> Json:
        return {"usage": self.usage}

    def _limit_name(self) -> str:
        return "max_tokens"

    def _tool_types(self) -> list[str]:
        return [str(tool.get("type") or "custom") for tool in self.body.get("tools") or ()]


class Anthropic(Exchange):
    provider = "anthropic", "default"
    tools = r"custom|(bash|text_editor|computer|memory)_\d+"
    forbidden = ("mcp_servers", "container")

    def set_limit(self, tokens: int) -> None:
        super().set_limit(tokens)
        thinking = self.body.get("thinking") or {}
        if thinking.get("budget_tokens", 0) >= tokens:  # The API wants room for an answer after the thinking.
            thinking["budget_tokens"] = max(1024, tokens // 2)

    def see(self, event: Json) -> bool:
        message = event.get("message") if event.get("type") == "message_start" else event
        if isinstance(message, dict):
            self.usage |= {name: count for name, count in (message.get("usage") or {}).items() if count}
            self.replied_as = message.get("model") or self.replied_as
        self.is_whole |= event.get("type") in ("message", "message_delta", "error")
        if event.get("type") == "error":
            # The count of output tokens dates from the start of the reply, so it is too low.
            self.usage.pop("output_tokens", None)
        return True


class Responses(Exchange):
    provider, refusal_status = ("openai", "responses"), 400
    tools = r"function|custom|namespace|local_shell|apply_patch|tool_search"
    forbidden = ("background", "conversation", "prompt")

    def see(self, event: Json) -> bool:
        response = event.get("response") or event
        self.usage = response.get("usage") or self.usage
        self.replied_as = response.get("model") or self.replied_as
        ends = ("response.completed", "response.incomplete", "response.failed", "error", None)
        self.is_whole |= event.get("type") in ends
        return True

    def _limit_name(self) -> str:
        return "max_output_tokens"


class Chat(Exchange):
    provider, refusal_status, usual_limit = ("openai", "chat"), 400, 16_384
    tools = r"function|custom"
    forbidden = ("web_search_options", "plugins", "models")

    def __init__(self, path: str, body: Json) -> None:
        super().__init__(path, body)
        options = body.get("stream_options") or {}
        self._wants_usage = not body.get("stream") or bool(options.get("include_usage"))
        if body.get("stream"):
            body["stream_options"] = options | {"include_usage": True}

    def set_limit(self, tokens: int) -> None:
        super().set_limit(tokens)
        if self.body.get("max_tokens"):
            self.body["max_tokens"] = tokens

    def see(self, event: Json) -> bool:
        choices = event.get("choices") or []
        self.usage = event.get("usage") or self.usage
        self.replied_as = event.get("model") or self.replied_as
        self.is_whole |= "error" in event or any(choice.get("finish_reason") for choice in choices)
        # A program that did not ask for the usage may fail on an event that has no choices.
        return self._wants_usage or bool(choices) or not event.get("usage")

    def _limit_name(self) -> str:
        """Returns the field that limits output. OpenAI's models refuse `max_tokens`; some others know only that."""
        is_openais = re.match(r"gpt-(?!oss)|o\d", self.model) and not self.body.get("max_tokens")
        return (
            "max_completion_tokens" if is_openais or self.body.get("max_completion_tokens") else "max_tokens"
        )


class Gemini(Exchange):
    provider = "google", "default"
    tools = r"functionDeclarations"
    forbidden = ("cachedContent",)

    def __init__(self, path: str, body: Json) -> None:
        super().__init__(path, _camel_case(body))
        self.model = path.rpartition("/")[2].partition(":")[0]
        self._config = self.body["generationConfig"] = _camel_case(self.body.get("generationConfig") or {})

    def check(self) -> None:
        super().check()
        if self._config.get("candidateCount", 1) not in (None, 1):
            raise Forbidden("cockpit's gateway cannot bound the cost of several replies")

    @property
    def own_limit(self) -> int:
        return int(self._config.get("maxOutputTokens") or 0)

    def set_limit(self, tokens: int) -> None:
        self._config["maxOutputTokens"] = tokens

    def see(self, event: Json) -> bool:
        self.usage = event.get("usageMetadata") or self.usage
        self.replied_as = event.get("modelVersion") or self.replied_as
        has_finished = any(candidate.get("finishReason") for candidate in event.get("candidates") or ())
        self.is_whole |= has_finished or "error" in event or "promptFeedback" in event
        return True

    def usage_body(self) -> Json:
        return {"usageMetadata": self.usage}

    def _tool_types(self) -> list[str]:
        return [kind for tool in self.body.get("tools") or () for kind in _camel_case(tool)]


_BY_PATH: dict[str, type[Exchange]] = {
    "/messages": Anthropic,
    "/responses": Responses,
    "/chat/completions": Chat,
    ":generateContent": Gemini,
    ":streamGenerateContent": Gemini,
}


def for_path(path: str) -> type[Exchange] | None:
    return next((protocol for end, protocol in _BY_PATH.items() if path.endswith(end)), None)


def is_fetched(part: Json) -> bool:
    """Whether a part of a message makes the provider fetch a file.

    The size of such a file is unknown, and its URL could carry data out of the box.
    """
    if part.get("type") == "url":
        return "url" in part
    image = part.get("image_url")
    image = image.get("url") if isinstance(image, dict) else image
    is_remote_image = (
        isinstance(image, str) and "image" in str(part.get("type")) and not image.startswith("data:")
    )
    is_file = (
        part.get("type") in ("file", "input_file", "input_image") or "mimeType" in part or "mime_type" in part
    )
    return is_remote_image or (is_file and any(isinstance(part.get(name), str) for name in _FETCHED))


def _camel_case(fields: Json) -> Json:
    """Returns the fields with camelCase names. Gemini also takes snake_case, which must not get around a limit."""
    return {re.sub("_([a-z])", lambda found: found[1].upper(), name): value for name, value in fields.items()}
