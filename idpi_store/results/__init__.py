"""What the methods of `Store` return."""
