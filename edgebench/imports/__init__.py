"""From the logs that people saved to a run."""
