"""What every HTTP route shares: the guard, bodies, errors and pages."""
