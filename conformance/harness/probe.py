"""A scheduler extender that reveals each pod's feasible nodes.

An extender is shown the nodes that passed every built-in filter. This one notes them and refuses them all, so
the scheduler binds nothing and every pod is judged against the same cluster.
"""

from __future__ import annotations

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Probe(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.feasible: dict[str, list[str]] = {}  # by pod UID; a pod that no node takes is never shown
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: Probe

    def do_POST(self) -> None:
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        nodes = asked["NodeNames"]
        self.server.feasible[asked["Pod"]["metadata"]["uid"]] = sorted(nodes)
        reply = {"NodeNames": [], "FailedAndUnresolvableNodes": dict.fromkeys(nodes, "held by the probe")}
        body = json.dumps(reply).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass
