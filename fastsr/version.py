"""The release number, which stores, models and reports record."""

VERSION = "0.3.0"
