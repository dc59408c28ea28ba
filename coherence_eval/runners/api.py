"""Any OpenAI-compatible endpoint, through the openai SDK."""

import httpx2
import openai

from coherence_eval.config.model import Model
from coherence_eval.messages import Request
from coherence_eval.runners.posting import PostingRunner
from coherence_eval.runners.providers.openai_chat import OpenAIChat


class ApiRunner(PostingRunner[OpenAIChat]):
    connection_errors = (httpx2.HTTPError, openai.APIConnectionError)
    status_error = openai.APIStatusError

    def __init__(self, model: Model, most_pictures: int) -> None:
        super().__init__(model, OpenAIChat(model))
        self._client = openai.AsyncOpenAI(
            default_headers={endpoint.key_header: self._key for endpoint in self.endpoints if endpoint.key_header},
            **self._client_options("/chat/completions|/images/generations"),
        )

    def _path(self, request: Request) -> str:
        return self._wire.path(request)
