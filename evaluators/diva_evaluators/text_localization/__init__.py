"""Average precision of word boxes, by the rules of the Robust Reading challenge."""
