"""The papers' other systems, which exist to be measured. `python -m limbsmith.papers` writes their sources."""
