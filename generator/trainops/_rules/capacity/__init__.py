"""Will the job be placed? These import their arithmetic only once the cluster has the facts that it needs."""
