"""The posing kernel, in the kernel subset. The server and the viewer run the same compiled module."""
