# Written as runtimePatches for gpu-east, and as podTemplateOverrides for gpu-west.
apiVersion: trainops/v1
kind: RuntimePatch
metadata:
  name: h100
manager: example.com/vision
pod:
  spec:
    serviceAccountName: trainer
    nodeSelector: {pool: h100}
