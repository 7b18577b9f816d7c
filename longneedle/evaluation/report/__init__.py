"""One self-contained HTML page about one or more models' results."""
