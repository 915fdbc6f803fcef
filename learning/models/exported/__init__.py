"""Scripts that are copied into an export. What they import of qfedsim is copied into them."""
