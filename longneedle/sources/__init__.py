"""Named inputs: built-in generators, pinned official files and users' own files."""
