"""Each module declares its routes in a `Routes` table."""
