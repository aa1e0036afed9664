namespace: team
resources: [jobs.yaml]
