"""The command line: each command parses, calls one `Store` method and shows the result."""
