"""The tests run machine code, as large stores do. test_jit.py holds the interpreter to it."""

from idpi_store.base import jit

jit.patience = 0
