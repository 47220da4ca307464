"""The `dynsys` command."""
