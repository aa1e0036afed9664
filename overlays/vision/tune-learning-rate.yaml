# Katib searches for a learning rate. Each trial is a Horovod job on two nodes.
apiVersion: kubeflow.org/v1beta1
kind: Experiment
metadata:
  name: tune-learning-rate
spec:
  objective:
    type: maximize
    objectiveMetricName: accuracy
  algorithm:
    algorithmName: tpe
  maxTrialCount: 12
  parallelTrialCount: 2
  maxFailedTrialCount: 3
  parameters:
    - name: learning-rate
      parameterType: double
      feasibleSpace: {min: "0.0001", max: "0.1", distribution: logUniform}
  trialTemplate:
    primaryContainerName: node
    # Katib's default would read the metrics of a worker, which only runs sshd.
    primaryPodLabels:
      jobset.sigs.k8s.io/replicatedjob-name: launcher
    trialParameters:
      - {name: learningRate, reference: learning-rate}
    trialSpec:
      apiVersion: trainer.kubeflow.org/v1alpha1
      kind: TrainJob
      metadata:
        labels:
          kueue.x-k8s.io/queue-name: training
          team: vision
      spec:
        runtimeRef:
          name: horovod-distributed
        trainer:
          command: [mpirun, python, train.py, "--learning-rate=${trialParameters.learningRate}"]
          numNodes: 2
          resourcesPerNode:
            requests: {cpu: "24", memory: 128Gi, nvidia.com/gpu: 2}
            limits: {memory: 128Gi, nvidia.com/gpu: 2}
