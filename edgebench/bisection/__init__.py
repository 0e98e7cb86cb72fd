"""Find the darknet commit that changed a case, by measuring commits on a board."""
