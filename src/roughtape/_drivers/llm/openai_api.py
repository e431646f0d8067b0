"""What OpenAI's two APIs share, and which of them a run speaks."""

from roughtape._core.jsonio import Json
from roughtape._drivers.llm.endpoint import Endpoint
from roughtape._drivers.llm.prompt import Request
from roughtape._drivers.llm.provider import Provider
from roughtape._drivers.llm.schemas import strict
from roughtape._drivers.spec import AgentSpec

_OWN_URL = "https://api.openai.com/v1"
_CHAT_ONLY_OPTIONS = frozenset(
    {"seed", "stop", "n", "frequency_penalty", "presence_penalty", "logit_bias", "response_format"}
)


def api_for(agent: AgentSpec) -> str:
    """The API asked for, or else Responses at OpenAI's own address and Chat Completions elsewhere.

    An option that only Chat Completions has, such as `seed`, asks for that one.
    """
    spec = agent.model
    needs_chat = not _CHAT_ONLY_OPTIONS.isdisjoint(spec.behaviour.options)
    own = Endpoint(agent.ref, spec).is_own
    return spec.api or ("responses" if own and not needs_chat else "chat")


class OpenAIProvider(Provider):
    package = "openai"
    client_class = "OpenAI"
    optional: tuple[str, ...] = ("prompt_cache_breakpoint", "prompt_cache_key")

    @property
    def is_hosted(self) -> bool:
        """Whether OpenAI's own rules hold, as they do at Azure too."""
        return self.endpoint.is_own or self.endpoint.host.endswith(".azure.com")

    def base_url(self, given: str) -> str:
        return given.removesuffix("/chat/completions").removesuffix("/responses") or _OWN_URL

    def system_message(self, request: Request, part_type: str) -> Json:
        """The prompt's fixed part. OpenAI caches up to a mark, and other servers need none."""
        if not (self.endpoint.is_own and self.takes("prompt_cache_breakpoint")):
            return {"role": "system", "content": request.system}
        mark = {"prompt_cache_breakpoint": {"mode": "explicit"}}
        return {"role": "system", "content": [{"type": part_type, "text": request.system, **mark}]}

    def named(self, schema: Json) -> Json:
        # Local servers enforce any schema, and a small model does better with fewer keys.
        hosted = self.is_hosted
        return {"name": "reply", "schema": strict(schema) if hosted else schema, "strict": hosted}
