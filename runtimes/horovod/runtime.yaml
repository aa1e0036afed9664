# Horovod under mpirun. Build the image yourself: Horovod's own runs as root, and sshd refuses Trainer's key then.
# It needs OpenMPI, a user mpiuser (1000), and that user's sshd configuration for port 2222.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: ClusterTrainingRuntime
metadata:
  name: horovod-distributed
  labels:
    trainer.kubeflow.org/framework: horovod
spec:
  mlPolicy:
    numNodes: 1
    mpi:
      runLauncherAsNode: true
      sshAuthMountPath: /home/mpiuser/.ssh
  template:
    spec:
      successPolicy:
        operator: All
        targetReplicatedJobs: [launcher]
      replicatedJobs:
        - name: node
          template:
            spec:
              template:
                spec:
                  securityContext: {runAsUser: 1000, fsGroup: 1000}
                  containers:
                    - name: node
                      image: registry.example.com/ml/horovod:0.28.1
                      command: [/usr/sbin/sshd, -D, -e, -f, /home/mpiuser/.sshd_config]
                      readinessProbe:
                        tcpSocket: {port: 2222}
                      volumeMounts:
                        - {name: shm, mountPath: /dev/shm}
                  volumes:
                    - name: shm
                      emptyDir: {medium: Memory}
        - name: launcher
          dependsOn:
            - {name: node, status: Ready}
          template:
            metadata:
              labels:
                trainer.kubeflow.org/trainjob-ancestor-step: trainer
            spec:
              template:
                spec:
                  securityContext: {runAsUser: 1000, fsGroup: 1000}
                  containers:
                    - name: node
                      image: registry.example.com/ml/horovod:0.28.1
                      volumeMounts:
                        - {name: shm, mountPath: /dev/shm}
                  volumes:
                    - name: shm
                      emptyDir: {medium: Memory}
