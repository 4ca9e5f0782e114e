"""Independent jobs: running, fingerprinting, pickling and checkpointing them."""
