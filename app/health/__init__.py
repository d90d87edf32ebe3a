"""Liveness, readiness and the API's own documentation."""
