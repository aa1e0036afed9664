apiVersion: trainops/v1
kind: Cluster
name: kueue
kubernetes: "1.34"
trainer: "2.3"
kueue: "0.19"
overlays: [overlays/platform, overlays/team, overlays/queued]
