"""Snapshots: the whole workspace as it was, kept where no command reaches."""
