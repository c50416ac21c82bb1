"""The steps of ``ingest``: common bands, paired responses, and the copying of one scene."""
