apiVersion: trainops/v1
kind: RuntimePatch
metadata:
  name: code
manager: example.com/sandbox
pod:
  spec:
    containers:
      - name: node
        volumeMounts:
          - {name: code, mountPath: /code}
    volumes:
      - name: code
        configMap: {name: regression}
