"""What the subcommands share: arguments, input files, timing and tables."""
