"""Connections whose read timeout bounds the whole reply. urllib3's own starts anew at each byte that arrives."""

import http.client
import io
import socket
import time
from typing import Any

import urllib3


def pool_manager() -> urllib3.PoolManager:
    manager = urllib3.PoolManager(maxsize=8, retries=False)
    manager.pool_classes_by_scheme = {"http": _HttpPool, "https": _HttpsPool}
    return manager


class _ReaderWithDeadline(io.RawIOBase):
    def __init__(self, sock: socket.socket, seconds: float) -> None:
        self._socket = sock
        self._file = sock.makefile("rb", buffering=0)
        self._deadline = time.monotonic() + seconds

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise TimeoutError("timed out")
        self._socket.settimeout(left)
        return self._file.readinto(buffer)

    def close(self) -> None:
        self._file.close()
        super().close()


class _Reply(http.client.HTTPResponse):
    def __init__(self, sock: socket.socket, *args: Any, **kwargs: Any) -> None:
        super().__init__(sock, *args, **kwargs)
        if seconds := sock.gettimeout():
            self.fp.close()
            self.fp = io.BufferedReader(_ReaderWithDeadline(sock, seconds))


class _HttpConnection(urllib3.connection.HTTPConnection):
    response_class = _Reply


class _HttpsConnection(urllib3.connection.HTTPSConnection):
    response_class = _Reply


class _HttpPool(urllib3.HTTPConnectionPool):
    ConnectionCls = _HttpConnection


class _HttpsPool(urllib3.HTTPSConnectionPool):
    ConnectionCls = _HttpsConnection
