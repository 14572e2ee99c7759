"""python warm_call.py SOCKET MODULE [ARGUMENT...]: has warm_server.py run the module in this process's place."""

import json
import os
import socket
import sys


def call(address, arguments, cwd, streams):
    """The connection, on which the exit status will come, and the fork's id."""
    connection = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    connection.connect(address)
    request = {"arguments": arguments, "cwd": os.path.realpath(cwd), "env": dict(os.environ)}
    socket.send_fds(connection, [json.dumps(request).encode()], streams)
    return connection, int(connection.recv(16))


if __name__ == "__main__":
    connection, _ = call(sys.argv[1], sys.argv[2:], os.curdir, [1, 2])
    status = int(connection.recv(16))
    sys.exit(status if status >= 0 else 128 - status)
