"""Planning a sweep, handing it to a board and collecting what comes back."""
