"""The command line."""

from limbsmith.cli.parser import main

__all__ = ["main"]
