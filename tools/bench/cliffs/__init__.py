"""A sweep over single operators, which looks for the shapes and types that are slow here."""
