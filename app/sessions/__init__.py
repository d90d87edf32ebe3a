"""Cells that last, and the commands in them."""
