"""Speed and memory, each as a ratio within one run. Run `python -m benchmarks`."""
