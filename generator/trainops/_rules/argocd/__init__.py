"""What goes wrong when Argo CD applies the objects."""
