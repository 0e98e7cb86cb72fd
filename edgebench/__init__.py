"""Benchmark darknet builds, layer by layer, on embedded boards."""
