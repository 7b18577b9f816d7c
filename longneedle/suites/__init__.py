"""The benchmarks, written on `longneedle.authoring` and found through entry points."""
