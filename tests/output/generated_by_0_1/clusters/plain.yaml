apiVersion: trainops/v1
kind: Cluster
name: plain
kubernetes: "1.34"
trainer: "2.3"
overlays: [overlays/platform, overlays/team]
