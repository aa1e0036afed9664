"""kube-scheduler: whether pods fit on the declared nodes."""
