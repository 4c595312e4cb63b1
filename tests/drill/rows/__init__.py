"""The drills of `extract`: tables of every kind, and a server that loads what comes out."""
