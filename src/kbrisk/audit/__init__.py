"""Risk analysis of any linker's output."""
