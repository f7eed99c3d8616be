"""The stages, and the two runtimes that drive them."""
