- id: trainops-check
  name: trainops generate --check
  description: Check a trainops project, and that its generated files are up to date.
  entry: trainops generate --check
  language: python
  pass_filenames: false
  always_run: true # a deleted file changes the output too, and pre-commit passes none of those

- id: trainops-validate
  name: trainops validate
  description: Check Kubernetes manifests that are in no trainops project. Choose them with `files`.
  entry: trainops validate --with-related # a commit may touch a job and not its runtime
  language: python
  types: [yaml]
  exclude: (^|/)(\.|kustomization\.ya?ml$)
  require_serial: true # a job is checked against the runtimes that come with it
