product: Kubeflow
releases: {"0.19": kubeflow-katib-api==0.19.0}
models: [V1beta1]
namespacedWithoutSchema:
  kubeflow.org: {Suggestion: true, Trial: true}
kinds:
  kubeflow.org/v1beta1 Experiment: {enforced: false} # its CRD declares nothing
types:
  # The server knows no keys for these lists. They serve for merging alone.
  ExperimentSpec:
    parameters: &by-name {patchKey: name, patchMerges: true}
  AlgorithmSpec: {algorithmSettings: *by-name}
  EarlyStoppingSpec: {algorithmSettings: *by-name}
  ObjectiveSpec: {metricStrategies: *by-name}
  Operation: {parameters: *by-name}
  TrialTemplate: {trialParameters: *by-name, trialSpec: object}
