"""The page of `kbrisk report`: how often a linker errs, why, where, and what to fix."""
