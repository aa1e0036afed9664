apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: model
spec:
  storageClassName: shared
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 200Gi}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data
spec:
  storageClassName: shared
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 100Gi}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: output
spec:
  storageClassName: shared
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 1Ti}
