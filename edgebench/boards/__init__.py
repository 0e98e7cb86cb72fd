"""Reaching boards: profiles, the inventory, transports and facts."""
