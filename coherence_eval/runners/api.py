"""Any OpenAI-compatible endpoint, through the openai SDK."""

import re
from urllib.parse import parse_qsl, urlsplit

import httpx2
import openai

from coherence_eval.config.model import Model
from coherence_eval.messages import Request
from coherence_eval.runners.bodies import Listener, Upload, receive, status_error
from coherence_eval.runners.connections import TIMEOUT
from coherence_eval.runners.providers.api_error import ApiError
from coherence_eval.runners.providers.openai_chat import OpenAIChat
from coherence_eval.runners.remote import RemoteRunner


class ApiRunner(RemoteRunner[OpenAIChat]):
    connection_errors = (httpx2.HTTPError, openai.APIConnectionError)

    def __init__(self, model: Model, most_pictures: int) -> None:
        super().__init__(model, OpenAIChat(model))
        address, key = urlsplit(self._address), model.api_key or "EMPTY"
        path = re.sub("(?:/chat/completions|/images/generations)?/*$", "", address.path)
        self._client = openai.AsyncOpenAI(
            base_url=f"{address.scheme}://{address.netloc}{path}",
            default_query=dict(parse_qsl(address.query)),
            api_key=key,
            default_headers={endpoint.key_header: key for endpoint in self.endpoints if endpoint.key_header},
            max_retries=0,
            timeout=TIMEOUT,
            http_client=self._http,
        )

    async def _send(
        self, request: Request, upload: Upload, streamed: bool, listen: Listener
    ) -> bytes | ApiError | None:
        try:
            response = await self._client.post(
                self._wire.path(request),
                cast_to=httpx2.Response,
                content=upload,
                options={"headers": upload.headers},
                stream=True,
            )
        except openai.APIStatusError as error:
            return status_error(error.response)
        return await receive(response, listen)
