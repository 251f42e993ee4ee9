"""Secret tables, with the names and meanings of pandas. docs/tables.md is their manual."""
