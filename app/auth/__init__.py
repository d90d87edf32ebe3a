"""Keys, scopes and browser sessions."""
