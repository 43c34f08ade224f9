"""Bounds far above real use, which stop a wrong or hostile file before it fills the memory."""

LINE_BYTES = 16 * 2**20
QUOTED_LINES = 2**17
"""The characters of a cell that holds a line break."""
JSON_BYTES = 256 * 2**20
TRANSACTION_ITEMS = 1_000_000
UNPACKED_BYTES = 2**30
"""What a workbook may unpack to, and a compressed file whatever its ratio."""
PACKING_RATIO = 200
"""How many times its own size a compressed file may unpack to beyond `UNPACKED_BYTES`."""
