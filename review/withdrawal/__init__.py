"""Taking content back. Whatever was built on it is withheld in the same transaction."""
