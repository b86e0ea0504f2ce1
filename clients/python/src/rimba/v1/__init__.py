"""The messages of the API. scripts/generate-python writes this folder from proto/."""
