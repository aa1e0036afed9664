"""Put on the PYTHONPATH of a local run, so it must hold nothing but `sitecustomize`."""
