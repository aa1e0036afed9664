apiVersion: trainops/v1
kind: Project
argocd:
  repoURL: https://git.example.com/ml/training.git # where Argo CD reads this repository
  targetRevision: main
