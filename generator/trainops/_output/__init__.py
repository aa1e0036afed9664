"""The files under `manifests/`: their names, their bytes, and putting them on disk."""
