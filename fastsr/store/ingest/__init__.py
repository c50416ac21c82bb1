"""The steps of ``ingest``: opening sources, common bands and scales, paired responses, and copying."""
