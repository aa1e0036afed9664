namespace: queued
resources: [queues.yaml, jobs.yaml]
