"""The experiments of arXiv:2502.04907, section 5."""
