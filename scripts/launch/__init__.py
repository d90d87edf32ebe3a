"""What `paddock up` is made of."""
