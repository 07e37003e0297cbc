"""Closing the embedded engine's port. It has no authentication, and whoever reaches it acts as the job's owner.

Sail cannot be told to stop listening, so its listening socket is swapped for one that nobody can connect to. The
connection that the job has already made stays.
"""

import os
import socket
from typing import Any

import psutil

from spark_hashtags.errors import UserError

CAN_CLOSE = os.name == "posix"  # on Windows a socket is no file descriptor
_stand_ins: list[socket.socket] = []  # they must stay open, or the server would see its listener hang up


def close_to_others(port: int) -> None:
    """Stop listening on a port of this process. Refuses to go on if another process has connected to it."""
    for listener in _sockets(port, listening=True):
        _swap(listener.fd)
    connections = psutil.Process().net_connections("tcp")
    own = {_address(one.laddr) for one in connections if one.raddr and one.raddr.port == port}
    if strangers := [one for one in _sockets(port, listening=False) if _address(one.raddr) not in own]:
        for connection in strangers:
            _swap(connection.fd)
        raise UserError(
            "Another process connected to the embedded engine in the instant before its port was closed, so the job "
            "has stopped. Run it again, or give --engine spark."
        )
    if _sockets(port, listening=True):
        raise UserError("The embedded engine's port cannot be closed on this system. Give --engine spark.")


def _address(end: Any) -> tuple[str, int]:
    return end.ip.removeprefix("::ffff:"), end.port  # gRPC reaches IPv4 through an IPv6 socket


def _sockets(port: int, *, listening: bool) -> list:
    found = psutil.Process().net_connections("tcp")
    return [one for one in found if one.laddr.port == port and (one.status == psutil.CONN_LISTEN) == listening]


def _swap(descriptor: int) -> None:
    _stand_ins.extend(socket.socketpair())
    _stand_ins[-1].setblocking(False)
    os.dup2(_stand_ins[-1].fileno(), descriptor, inheritable=False)
