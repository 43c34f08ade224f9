"""Saved analyses and checks: growing, refreshing, forgetting and verifying them."""
