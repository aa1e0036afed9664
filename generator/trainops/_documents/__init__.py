"""Files, YAML in and out, where each value came from, and the small grammars of Kubernetes."""
