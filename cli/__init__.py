"""The `muzero` command: one module for each subcommand."""
