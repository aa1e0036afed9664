apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: vision
labels:
  - pairs: {team: vision}
resources:
  - ../../base/team
  - resnet.yaml
  - tune-learning-rate.yaml
transformers:
  - h100.yaml
images:
  - {name: registry.example.com/ml/resnet, newTag: "1.4.0"}
