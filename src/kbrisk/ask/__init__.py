"""Second opinions from models that read. Their libraries are imported only when one must run."""
