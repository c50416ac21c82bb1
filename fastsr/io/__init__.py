"""The cubes, pictures and tables that users bring and take away."""
