"""The least that any client must do: read the files, base64, json.dumps, http.client. Arguments: DATA URL THREADS."""

import base64
import http.client
import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit


def main(data: Path, url: str, threads: int) -> None:
    address, local = urlsplit(url), threading.local()

    def ask(line: bytes) -> None:
        content: list[object] = []
        for part in json.loads(line)["content"]:
            if part["type"] == "text":
                content.append({"type": "text", "text": part["content"]})
            else:
                encoded = base64.b64encode((data / "images" / part["image_path"]).read_bytes()).decode()
                content.append({"type": "image_url", "image_url": {"url": f"data:image/jpeg;base64,{encoded}"}})
        if not hasattr(local, "connection"):
            local.connection = http.client.HTTPConnection(address.netloc)
        body = json.dumps({"model": "m", "messages": [{"role": "user", "content": content}]})
        local.connection.request("POST", f"{address.path}/chat/completions", body.encode())
        if (response := local.connection.getresponse()).getheader("Content-Type") == "text/event-stream":
            for event in response:
                if event.startswith(b"data: {"):
                    json.loads(event[6:])
        else:
            json.load(response)

    lines = [line for path in sorted(data.glob("jsonl/*.jsonl")) for line in path.read_bytes().splitlines()]
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(ask, lines))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
