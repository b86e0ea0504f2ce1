"""A TCP relay on loopback whose connections can go silent without closing, as when a router forgets them."""

import select
import socket
import socketserver
import threading


class Relay(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), _Connection)
        host, port = upstream.split(":")
        self.upstream = (host, int(port))
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.connections = []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def silence(self):
        """Drops all further bytes of the open connections. New connections work."""
        for connection in self.connections:
            connection.silent = True

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Connection(socketserver.BaseRequestHandler):
    silent = False

    def handle(self):
        self.server.connections.append(self)
        with socket.create_connection(self.server.upstream) as upstream:
            other = {self.request: upstream, upstream: self.request}
            try:
                while True:
                    for source in select.select(list(other), [], [])[0]:
                        if not (data := source.recv(65_536)):
                            return
                        if not self.silent:
                            other[source].sendall(data)
            except ConnectionError:
                return
