"""Cells that are Docker containers."""
