apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: language
labels:
  - pairs: {team: language}
resources:
  - ../../base/team
  - summarise.yaml
  - two-phase
  - pipeline/evaluate.yaml
