"""Tenants, and the host folders that each may attach."""
