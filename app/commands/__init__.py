"""One-shot commands, and what sessions share with them."""
