"""The `soundloc` command. One module a subcommand."""
