"""How time grows with the job, through each interface."""
