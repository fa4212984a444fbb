"""The model's own words in a completion, which may be text or a chat."""

from collections.abc import Mapping
from typing import Any

from jumping_pegs.text.markup import opened_thinking


def reply_in(completion: Any, prompt: Any, opens_thinking: bool) -> str:
    """A completion's text, after the tag of any thinking that was begun for it."""
    message = _models_last_message(completion)
    # Where TRL can parse a reply, it moves thinking that has ended to a key of its own.
    if message.get("reasoning_content") or message.get("thinking"):
        return _text_of(message)

    if isinstance(prompt, list):  # Of a chat, only the model's own last words go on in its reply.
        prompt = _text_of(_models_last_message(prompt[-1:]))
    tag = "<think>" if opens_thinking else opened_thinking(str(prompt))
    return tag + _text_of(message)


def _models_last_message(messages: Any) -> Mapping[str, Any]:
    """Text counts as a message of the model's. A tool's or a user's does not."""
    if not isinstance(messages, list | tuple):
        messages = [messages]
    for message in reversed(messages):
        if isinstance(message, str):
            return {"content": message}
        if isinstance(message, Mapping) and message.get("role", "assistant") == "assistant":
            return message
    return {}


def _text_of(message: Mapping[str, Any]) -> str:
    content = message.get("content")
    if isinstance(content, list):  # A message in parts.
        parts = [part for part in content if isinstance(part, Mapping)]
        content = "".join(str(part.get("text")) for part in parts if part.get("type") == "text")
    return content if isinstance(content, str) else ""
