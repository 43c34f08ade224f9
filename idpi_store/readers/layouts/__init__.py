"""Tables to baskets, as a plan says. Nothing here guesses."""
