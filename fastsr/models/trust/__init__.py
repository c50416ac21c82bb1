"""How far a spectrum can be trusted: flags, intervals, and the likelihood of a colour."""
