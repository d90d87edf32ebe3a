"""Paddock's API. One package a feature; see docs/architecture.md."""
