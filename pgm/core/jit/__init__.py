"""What compiled loops share: their decorators, pointers and random numbers."""
