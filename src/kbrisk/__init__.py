"""Rank an entity linker's predictions by their risk of being wrong. The API is `kbrisk.api`."""
