"""Agents, and their durable runs."""
