"""What longneedle refuses outright. docs/reference/format.md lists the same figures."""

MAX_TOKENS = 10 * 1024 * 1024
MAX_ROWS = 10_000_000
MAX_NEEDLES = 65_536
MAX_PAGES = 1_000
MAX_SOURCE_BYTES = 1024**3
MAX_JSON_DEPTH = 100
