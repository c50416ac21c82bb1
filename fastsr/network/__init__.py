"""HSCNN-R, and patches of a store for any network. Only this package imports PyTorch."""
