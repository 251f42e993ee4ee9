"""The subcommand `tercet generate`."""
