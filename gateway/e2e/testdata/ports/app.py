"""A dev server that checks Host and Origin. Usage: app.py ADDRESS PORT"""

import base64
import hashlib
import json
import socket
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ADDRESS, PORT = sys.argv[1], int(sys.argv[2])
MODULES = 300
PAGE = f"""<!doctype html><link rel="icon" href="data:,"><script type="module">
const modules = await Promise.all(Array.from({{ length: {MODULES} }}, (_, n) => import(`/m/${{n}}`)));
document.body.append(`${{modules.filter((module, n) => module.default === n).length}} modules. `);
const socket = new WebSocket(`ws://${{location.host}}/socket`);
socket.onopen = () => socket.send("Reloaded. ");
socket.onmessage = ({{ data }}) => document.body.append(data);
socket.onclose = () => document.body.append("Cut off.");
</script><body>"""


class App(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def answer(self, status, body=b"", *headers):
        self.send_response(status)
        for name, value in (*headers, ("Content-Length", len(body))):
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        host = self.headers["Host"]
        if not host.startswith("localhost:") or self.headers.get("Origin", f"http://{host}") != f"http://{host}":
            self.answer(403, b"blocked host")
        elif self.path == "/":
            self.answer(200, PAGE.encode(), ("Content-Type", "text/html"))
        elif self.path.startswith("/m/"):
            self.answer(200, f"export default {self.path[3:]}".encode(), ("Content-Type", "text/javascript"))
        elif self.path == "/socket":
            self.echo_messages()
        elif self.path == "/events":
            self.stream()
        elif self.path == "/login":
            self.answer(302, b"", ("Location", f"http://{host}/home?a=1"), ("X-Accel-Redirect", "/v1/me"),
                        ("Set-Cookie", "user=ann; Domain=localhost; Path=/"), ("Set-Cookie", "rigs_preview=mine"))
        else:
            self.answer(200, json.dumps({"path": self.path, **self.headers}).encode())

    def do_POST(self):
        self.answer(200, self.rfile.read(int(self.headers["Content-Length"])))

    def stream(self):
        """Sends one event, and notes when its reader has gone."""
        self.close_connection = True
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\ndata: 1\n")
        try:
            self.rfile.read()
        finally:
            open("left", "w").close()

    def echo_messages(self):
        self.close_connection = True
        key = self.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        accept = base64.b64encode(hashlib.sha1(key.encode()).digest()).decode()
        self.answer(101, b"", ("Connection", "Upgrade"), ("Upgrade", "websocket"), ("Sec-WebSocket-Accept", accept))
        while head := self.rfile.read(6):
            data = bytes(byte ^ head[2 + i % 4] for i, byte in enumerate(self.rfile.read(head[1] & 127)))
            self.wfile.write(bytes([head[0], len(data)]) + data)


class Server(ThreadingHTTPServer):
    address_family = socket.AF_INET6 if ":" in ADDRESS else socket.AF_INET
    request_queue_size = 128

    def server_bind(self):
        self.socket.bind(self.server_address)


Server((ADDRESS, PORT), App).serve_forever()
