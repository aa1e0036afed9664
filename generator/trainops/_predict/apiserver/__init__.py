"""kube-apiserver: encoding, defaults, validation and admission plugins."""
