"""What runs on the board: Python 3.6, the standard library only, nothing from the rest.

The agent is sent with each connection and lives in memory. It starts the runner, which is
uploaded by content hash and outlives the connection.
"""
