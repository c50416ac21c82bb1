"""What users ask for, one module for each command."""
