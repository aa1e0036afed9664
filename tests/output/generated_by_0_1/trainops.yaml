# manifests/ is what trainops 0.1 generated from these sources. Never generate here.
apiVersion: trainops/v1
kind: Project
