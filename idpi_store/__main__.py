"""`python -m idpi_store` is `idpi`."""

from idpi_store.cli.main import main

main()
