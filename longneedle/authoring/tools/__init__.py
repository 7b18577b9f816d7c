"""What only some suites need, in one module for each purpose."""
