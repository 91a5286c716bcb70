"""What the Snakefile needs to plan a study. It reads the package as text, never imports it."""
