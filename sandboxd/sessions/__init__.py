"""Cells that last. They outlive the API's processes, and end with sandboxd."""
