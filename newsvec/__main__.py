"""`python -m newsvec`."""

from newsvec.cli import main

main(prog_name="newsvec")
