"""The ways to confine a workspace: natively, or in a container."""
