"""Finding credentials and personal data in what leaves a workspace."""
