"""Proxies and certificates, on real sockets."""

import os
import select
import socket
import socketserver
import ssl
import subprocess
import threading

import pytest

ONE = ("--limit", 1)


@pytest.fixture
def proxied(server, monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    return lambda address: monkeypatch.setenv("ALL_PROXY", address)


@pytest.fixture
def socks(server):
    """A SOCKS5 proxy that leads only to the test's server."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.recv(99)
            self.request.sendall(b"\x05\x00")
            proxy.asked.append(self.request.recv(999))
            self.request.sendall(b"\x05\x00\x00\x01" + bytes(6))
            with socket.create_connection(server.server_address) as onward:
                peers = {self.request: onward, onward: self.request}
                while data := (source := select.select(list(peers), [], [])[0][0]).recv(65536):
                    peers[source].sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as proxy:
        proxy.asked, proxy.daemon_threads = [], True
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        yield proxy
        proxy.shutdown()


@pytest.mark.parametrize("scheme", ["socks5", "socks5h", "socks"])
def test_a_socks_proxy_works_and_its_connection_is_kept_alive(run, server, oracle, socks, proxied, scheme, monkeypatch):
    made, alive, connect = [], [], socket.socket.connect
    monkeypatch.setattr(socket.socket, "connect", lambda self, address: made.append(self) or connect(self, address))
    server.respond = lambda seen: (
        alive.append(made[0].getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)) or oracle(seen)
    )
    proxied(f"{scheme}://127.0.0.1:{socks.server_address[1]}")
    assert (run(*ONE).code, len(socks.asked), all(alive)) == (0, 1, True)


@pytest.mark.parametrize(("scheme", "code"), [("http", 1), ("socks5", 1), ("socks4", 2)])
def test_a_proxy_that_does_not_work_is_named_without_its_password(run, proxied, monkeypatch, scheme, code):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        proxied(f"{scheme}://me:secret@127.0.0.1:{unused.getsockname()[1]}")
        result = run(*ONE)
        assert (result.code, "ALL_PROXY" in result.err, "secret" in result.err) == (code, True, False)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        assert run(*ONE).code == 0


def test_an_untrusted_certificate_names_the_variable_which_then_works(run, server, monkeypatch):
    subject = "-subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command = f"openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem {subject}"
    subprocess.run(command.split(), check=True, capture_output=True)
    secure = ("--api-base", server.url.replace("http:", "https:"))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("cert.pem", "key.pem")
    accept = server.get_request

    def accept_securely():
        connection, address = accept()
        return context.wrap_socket(connection, server_side=True), address

    server.get_request = accept_securely
    result = run(*ONE, *secure)
    assert (result.code, "SSL_CERT_FILE" in result.err, "start the server" in result.err) == (1, True, False)
    monkeypatch.setenv("SSL_CERT_FILE", "absent.pem")
    assert "check SSL_CERT_FILE" in run(*ONE, *secure).err
    monkeypatch.setenv("SSL_CERT_FILE", "cert.pem")
    assert run(*ONE, *secure).code == 0
