"""The dataset folder: Parquet shards, card, manifest and publishing."""
