"""What Argo CD reads: Applications, AppProjects and health checks."""
