"""Stands between clients and a port on the loopback address, and delays what passes.

python -m measure.relay PORT ROUND_TRIP_SECONDS prints its own port.
"""

import socket
import sys
import time
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread

LOOPBACK = "127.0.0.1"


def carry(source: socket.socket, sink: socket.socket, delay: float) -> None:
    """Reads on while earlier bytes wait, as on a long wire."""
    wire: SimpleQueue[tuple[float, bytes]] = SimpleQueue()

    def deliver() -> None:
        with suppress(OSError):
            while (piece := wire.get())[1]:
                time.sleep(max(0, piece[0] - time.monotonic()))
                sink.sendall(piece[1])
            sink.shutdown(socket.SHUT_WR)

    Thread(target=deliver, daemon=True).start()
    with suppress(OSError):
        while data := source.recv(1 << 16):
            wire.put((time.monotonic() + delay, data))
    wire.put((0, b""))


def main(port: int, round_trip: float) -> None:
    listener = socket.create_server((LOOPBACK, 0))
    print(listener.getsockname()[1], flush=True)
    while True:
        ends = listener.accept()[0], socket.create_connection((LOOPBACK, port))
        for source, sink in (ends, ends[::-1]):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            Thread(target=carry, args=(source, sink, round_trip / 2), daemon=True).start()


if __name__ == "__main__":
    main(int(sys.argv[1]), float(sys.argv[2]))
