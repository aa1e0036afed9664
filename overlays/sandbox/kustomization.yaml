apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: sandbox
labels:
  - pairs: {team: sandbox}
resources:
  - ../../base/team
  - regression.yaml
configMapGenerator:
  - name: regression
    files: [train.py]
transformers:
  - code.yaml
