"""One module a kind of risk scorer; the config names the module."""
