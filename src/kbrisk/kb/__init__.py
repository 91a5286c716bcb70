"""The knowledge base: priors, vectors, topics, keywords and cross-links."""
