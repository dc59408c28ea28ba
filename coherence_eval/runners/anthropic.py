"""Anthropic's own API, through the anthropic SDK."""

import re
from urllib.parse import parse_qsl, urlsplit

import anthropic
import httpx2

from coherence_eval.config.model import Model
from coherence_eval.messages import Request
from coherence_eval.runners.bodies import Listener, Upload, receive, status_error
from coherence_eval.runners.connections import TIMEOUT
from coherence_eval.runners.providers.anthropic_messages import AnthropicMessages
from coherence_eval.runners.providers.api_error import ApiError
from coherence_eval.runners.remote import RemoteRunner


class AnthropicRunner(RemoteRunner[AnthropicMessages]):
    connection_errors = (httpx2.HTTPError, anthropic.APIConnectionError)

    def __init__(self, model: Model, most_pictures: int) -> None:
        super().__init__(model, AnthropicMessages(model))
        address = urlsplit(self._address)
        path = re.sub("(?:/v1(?:/messages)?)?/*$", "", address.path)
        self._client = anthropic.AsyncAnthropic(
            base_url=f"{address.scheme}://{address.netloc}{path}",
            default_query=dict(parse_qsl(address.query)),
            # Without one, the SDK would look for other credentials on this machine.
            api_key=model.api_key or "EMPTY",
            max_retries=0,
            timeout=TIMEOUT,
            http_client=self._http,
        )

    async def _send(
        self, request: Request, upload: Upload, streamed: bool, listen: Listener
    ) -> bytes | ApiError | None:
        try:
            response = await self._client.post(
                "/v1/messages",
                cast_to=httpx2.Response,
                content=upload,
                options={"headers": upload.headers},
                stream=True,
            )
        except anthropic.APIStatusError as error:
            return status_error(error.response)
        return await receive(response, listen)
