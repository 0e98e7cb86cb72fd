"""Writes a bundle: all that someone needs to run a measured case without edgebench."""
