"""The `regweave` command. Modules here import numerical libraries only inside functions."""
