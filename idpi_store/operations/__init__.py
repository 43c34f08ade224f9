"""The work behind each method of `Store`: names in, arrays through the layers, names out."""
