"""The parts of `Transformers`: loading a checkpoint, prompting it and decoding from it."""
