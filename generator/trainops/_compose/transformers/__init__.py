"""One module for each way in which a kustomization changes the objects that it has gathered."""
