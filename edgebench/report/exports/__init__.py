"""Runs in the formats of other programs. All of it is published output."""
