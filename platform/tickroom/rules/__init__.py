"""What a game declares: its state, inputs, events and handlers."""
