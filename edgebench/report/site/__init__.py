"""The report: a static site, and a comparison as one file."""
