"""One stage of reading: several shots, corrected by dark and flat frames and registered, as one picture."""
