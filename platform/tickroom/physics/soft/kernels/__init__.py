"""The solver of ropes and cloth, in the kernel subset. Servers and browsers run the same compiled module."""
