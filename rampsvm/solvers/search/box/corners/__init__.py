"""The corner bound, which the box search uses while many rows may cross their kink in a box."""
