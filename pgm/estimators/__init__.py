"""What pgm.predict, mixtures and reduction share. Only they may import it."""
