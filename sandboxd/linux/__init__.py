"""Thin kernel bindings that keep the kernel's names."""
