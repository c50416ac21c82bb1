"""Feature maps, and the trained model that holds one."""
