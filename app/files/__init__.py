"""A workspace's files."""
