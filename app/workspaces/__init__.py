"""The registry of managed and attached workspaces."""
