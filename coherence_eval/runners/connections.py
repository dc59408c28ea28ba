"""The HTTP client under every provider's SDK: TCP keepalive, proxies, and why a connection could not be opened."""

import socket
import ssl
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx2

from coherence_eval.problems import UsageError

TIMEOUT = httpx2.Timeout(None, connect=30)
"""The runner keeps the deadline for a reply."""
_IDLE_CONNECTION_SECONDS = 4
# A NAT gateway forgets a connection that is silent for some minutes, and the reply is then billed and lost.
_KEEPALIVE = {"TCP_KEEPIDLE": 60, "TCP_KEEPALIVE": 60, "TCP_KEEPINTVL": 30, "TCP_KEEPCNT": 5}
_PROXY_ADVICE = "check HTTPS_PROXY, HTTP_PROXY, ALL_PROXY and NO_PROXY"


def http_client(address: str, connections: int) -> httpx2.AsyncClient:
    proxy = _proxy_for(address)
    try:
        trusted = httpx2.create_ssl_context()
    except OSError as error:
        raise UsageError(f"cannot load the trusted certificates ({error.strerror}): check SSL_CERT_FILE") from None
    transport = _SocksTransport if proxy and proxy.startswith("socks") else _AiohttpTransport
    return httpx2.AsyncClient(transport=transport(proxy, trusted, connections), timeout=TIMEOUT, trust_env=False)


def why_unreachable(error: BaseException, address: str, advice: str) -> str | None:
    """None where the connection did open. `advice` names the setting that holds the address."""
    causes = [error]
    while cause := causes[-1].__cause__ or causes[-1].__context__:
        causes.append(cause)
    if not any(isinstance(one, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError) for one in causes):
        return None
    host, reason = _host(address), getattr(causes[-1], "strerror", None) or type(causes[-1]).__name__
    if any(isinstance(one, ssl.SSLCertVerificationError) for one in causes):
        return f"the certificate of {host} is not trusted ({reason}): set SSL_CERT_FILE to its issuer's certificate"
    if any(isinstance(one, ssl.SSLError) for one in causes):
        return f"{host} does not speak TLS ({reason}): check {advice}, which may have to begin with http://"
    if proxy := _proxy_for(address):
        reason = next((str(one) for one in causes if isinstance(one, httpx2.ProxyError)), reason)
        return f"cannot reach {host} through the proxy at {_host(proxy)} ({reason}): {_PROXY_ADVICE}"
    return f"nothing answers at {host} ({reason}): start the server, or check {advice}"


def _host(address: str) -> str:
    return urlsplit(address).netloc.rpartition("@")[2]


def _proxy_for(address: str) -> str | None:
    parts, proxies = urlsplit(address), getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(_host(address)) or proxy_bypass(parts.hostname or ""):
        return None
    scheme, _, rest = proxy.strip().rpartition("://")
    scheme = {"": "http", "socks": "socks5"}.get(scheme.lower(), scheme.lower())
    try:
        httpx2.Proxy(f"{scheme}://{rest}")
    except (ValueError, httpx2.InvalidURL):
        raise UsageError(
            f"a proxy's address must have the form http://HOST:PORT or socks5://HOST:PORT: {_PROXY_ADVICE}"
        ) from None
    return f"{scheme}://{rest}"


def _kept_alive(connection: socket.socket) -> socket.socket:
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in _KEEPALIVE.items():
        if hasattr(socket, name):
            connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
    return connection


class _AiohttpTransport(httpx2.AsyncBaseTransport):
    """aiohttp takes far less CPU than httpx2's own transport. The SDKs' adapters for it drop socket options."""

    def __init__(self, proxy: str | None, trusted: ssl.SSLContext, connections: int) -> None:
        self._proxy, self._trusted, self._connections = proxy, trusted, connections
        self._session: aiohttp.ClientSession | None = None

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        # A session can be made only inside its event loop.
        self._session = self._session or aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                limit=self._connections,
                keepalive_timeout=_IDLE_CONNECTION_SECONDS,
                ssl=self._trusted,
                socket_factory=lambda address: _kept_alive(socket.socket(*address[:3])),
            ),
            proxy=self._proxy,
            timeout=aiohttp.ClientTimeout(sock_connect=TIMEOUT.connect),
            auto_decompress=False,
        )
        with _as_httpx_errors():
            response = await self._session.request(
                request.method, str(request.url), headers=request.headers, data=request.stream, allow_redirects=False
            )
        return httpx2.Response(response.status, headers=response.raw_headers, stream=_Body(response))

    async def aclose(self) -> None:
        if self._session:
            await self._session.close()


class _Body(httpx2.AsyncByteStream):
    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self._response = response

    async def __aiter__(self) -> AsyncIterator[bytes]:
        with _as_httpx_errors():
            async for chunk in self._response.content.iter_any():
                yield chunk

    async def aclose(self) -> None:
        self._response.release()


@contextmanager
def _as_httpx_errors() -> Iterator[None]:
    try:
        yield
    except aiohttp.ClientHttpProxyError as error:
        raise httpx2.ProxyError(f"HTTP {error.status}") from error
    except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
        raise httpx2.ConnectError(str(error)) from error
    except aiohttp.ClientError as error:
        raise httpx2.ReadError(f"{type(error).__name__}: {error}") from error


class _SocksTransport(httpx2.AsyncHTTPTransport):
    """aiohttp does not speak SOCKS."""

    def __init__(self, proxy: str | None, trusted: ssl.SSLContext, connections: int) -> None:
        limits = httpx2.Limits(max_connections=connections, keepalive_expiry=_IDLE_CONNECTION_SECONDS)
        super().__init__(trusted, proxy=proxy, limits=limits)

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        from socksio import SOCKSError

        request.extensions["trace"] = self._watch
        try:
            return await super().handle_async_request(request)
        except SOCKSError as error:
            raise httpx2.ProxyError("it does not speak SOCKS5") from error

    async def _watch(self, event: str, details: dict[str, Any]) -> None:
        if event.endswith("connect_tcp.complete"):
            _kept_alive(details["return_value"].get_extra_info("socket"))
