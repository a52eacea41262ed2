"""The protocol between a room and its clients, free of I/O. docs/protocol.md specifies it."""
