"""A bad line on loopback: a TCP proxy that delays both ways, and can stall or be cut."""

import asyncio
import contextlib
from urllib.parse import urlsplit

BINARY_MESSAGE = b"\x82"  # how a WebSocket frame starts
TICK_S = 0.05


class Line:
    """`async with Line(stack.url, delay_s=0.15) as line:` serves the same gateway at `line.url`."""

    def __init__(self, url, delay_s=0.0):
        self.delay_s = delay_s
        self.stalled_until = {"up": 0.0, "down": 0.0}
        self.worst_hiccup_s = 0.0  # how late a busy machine has made a tick's message, or this proxy
        self._target = urlsplit(url)
        self._tasks = set()

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        self.url = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *_):
        await self.close()

    def stall(self, direction, seconds):
        self.stalled_until[direction] = asyncio.get_running_loop().time() + seconds

    async def cut(self):
        """Drops every connection. New ones still get through."""
        tasks = list(self._tasks)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def close(self):
        self._server.close()
        await self.cut()

    def _accept(self, reader, writer):
        task = asyncio.create_task(self._serve(reader, writer))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _serve(self, reader, writer):
        with contextlib.closing(writer), contextlib.suppress(ExceptionGroup, OSError):
            far_reader, far_writer = await asyncio.open_connection(self._target.hostname, self._target.port)
            with contextlib.closing(far_writer):
                async with asyncio.TaskGroup() as group:
                    for direction, source, sink in (("up", reader, far_writer), ("down", far_reader, writer)):
                        queue = asyncio.Queue()
                        group.create_task(self._read(source, queue))
                        group.create_task(self._write(direction, queue, sink))

    async def _read(self, source, queue):
        clock, data = asyncio.get_running_loop().time, True
        while data:
            began, data = clock(), await source.read(65_536)
            if data.startswith(BINARY_MESSAGE):
                self.worst_hiccup_s = max(self.worst_hiccup_s, clock() - began - TICK_S)
            queue.put_nowait((clock() + self.delay_s, data))

    async def _write(self, direction, queue, sink):
        while True:
            due, data = await queue.get()
            while (wait_s := max(due, self.stalled_until[direction]) - asyncio.get_running_loop().time()) > 0:
                await asyncio.sleep(wait_s)
            self.worst_hiccup_s = max(self.worst_hiccup_s, -wait_s)
            if not data:
                return sink.write_eof()
            sink.write(data)
