# Fine-tuning in the manner of InstructLab: first on knowledge, then, from that checkpoint, on skills.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata:
  name: two-phase
  labels:
    trainer.kubeflow.org/framework: torch
spec:
  mlPolicy:
    numNodes: 2
    torch: {}
  template:
    spec:
      replicatedJobs:
        # The first phase is the job that Trainer sizes and gives a rendezvous, so it must be called `node`.
        - name: node
          template:
            metadata:
              labels:
                trainer.kubeflow.org/trainjob-ancestor-step: trainer
            spec:
              template:
                spec:
                  containers:
                    - &trainer
                      name: node
                      image: docker.io/pytorch/pytorch:2.13.0-cuda13.0-cudnn9-runtime
                      command: [torchrun, /code/phase.py]
                      args: [--checkpoint=/model/base.pt, --data=/data/knowledge.pt, --save=/output/knowledge.pt]
                      resources:
                        requests: {cpu: "32", memory: 256Gi, nvidia.com/gpu: 4}
                        limits: {memory: 256Gi, nvidia.com/gpu: 4}
                      volumeMounts:
                        - {name: code, mountPath: /code}
                        - {name: model, mountPath: /model, readOnly: true}
                        - {name: data, mountPath: /data, readOnly: true}
                        - {name: output, mountPath: /output}
                        - {name: shm, mountPath: /dev/shm}
                  volumes: &volumes
                    - {name: code, configMap: {name: two-phase}}
                    - {name: model, persistentVolumeClaim: {claimName: model}}
                    - {name: data, persistentVolumeClaim: {claimName: data}}
                    - {name: output, persistentVolumeClaim: {claimName: output}}
                    - {name: shm, emptyDir: {medium: Memory}}
        # The second phase meets at its own first pod, since the first phase's pods are gone by then.
        - name: skills
          dependsOn:
            - {name: node, status: Complete}
          template:
            spec:
              parallelism: 2
              template:
                spec:
                  containers:
                    - <<: *trainer
                      args: [--checkpoint=/output/knowledge.pt, --data=/data/skills.pt, --save=/output/skills.pt]
                      env:
                        - name: JOB
                          valueFrom:
                            fieldRef:
                              fieldPath: metadata.labels['jobset.sigs.k8s.io/jobset-name']
                        - name: PET_NODE_RANK
                          valueFrom:
                            fieldRef:
                              fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
                        - {name: PET_NNODES, value: "2"}
                        - {name: PET_NPROC_PER_NODE, value: auto}
                        - {name: PET_MASTER_ADDR, value: $(JOB)-skills-0-0.$(JOB)}
                        - {name: PET_MASTER_PORT, value: "29500"}
                  volumes: *volumes
