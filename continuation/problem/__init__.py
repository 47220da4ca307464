"""Vector fields with their search boxes, defining systems, smooth pieces and linear backends."""
