"""Load, crashes and bad clients, against throwaway installations on loopback."""
