"""Ordered byte streams with seeded delays."""

import asyncio
import itertools

from support.cosmos.processes import CURRENT


class End(asyncio.Transport):
    def __init__(self, network, protocol, process):
        super().__init__()
        self.network, self.protocol, self.process = network, protocol, process
        self.closed, self.arrives_at, self.other = False, 0, None

    def write(self, data):
        if not self.closed:
            self.other.arrive(self.other.receive, data)

    def arrive(self, callback, *args):
        loop = asyncio.get_running_loop()
        self.arrives_at = max(self.arrives_at + 1e-5, loop.time() + self.network.delay())
        loop.call_at(self.arrives_at, callback, *args, context=self.process.context.copy())

    def receive(self, data):
        if not self.closed:
            self.protocol.data_received(data)

    def lose(self):
        self.closed = True
        self.protocol.connection_lost(None)

    def close(self):
        if not self.closed:
            self.closed = True
            self.other.arrive(self.other.lose)

    abort = close

    def is_closing(self):
        return self.closed

    def get_write_buffer_size(self):
        return 0


class Network:
    def __init__(self, delay):
        self.delay, self.ends, self._listeners, self._ports = delay, [], {}, itertools.count(1)

    def listen(self, accept):
        port = next(self._ports)
        self._listeners[port] = (accept, CURRENT.get())
        return port, lambda: self._listeners.pop(port, None)

    async def dial(self, protocol, port):
        await asyncio.sleep(self.delay())
        if port not in self._listeners:
            raise ConnectionRefusedError
        accept, process = self._listeners[port]
        near, far = End(self, protocol, CURRENT.get()), End(self, None, process)
        near.other, far.other = far, near
        self.ends = [end for end in self.ends if not end.closed] + [near, far]
        protocol.connection_made(near)

        def accepted():
            far.protocol = accept()
            far.protocol.connection_made(far)

        far.arrive(accepted)

    def cut(self, end):
        for each in (end, end.other):
            each.closed = True
            each.arrive(each.lose)

    def release(self, process):
        """What an operating system does for a process that has exited."""
        self._listeners = {port: each for port, each in self._listeners.items() if each[1] is not process}
        for end in self.ends:
            if end.process is process:
                end.close()
