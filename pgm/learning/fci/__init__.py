"""FCI: what independence tests say about causes, when some causes may be hidden."""
