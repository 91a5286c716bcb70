"""Each tuned stage timed beside a plain peer."""
