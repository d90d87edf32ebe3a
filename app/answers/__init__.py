"""Answers from a model, with the plans and modes that a workspace keeps for them."""
