"""The `tickroom` command and the embedded stack."""
