"""Curves, significance and relatedness."""
