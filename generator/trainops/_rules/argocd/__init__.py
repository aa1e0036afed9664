"""What goes wrong when Argo CD applies the objects."""

from trainops._rules.argocd import (
    applying,
    queue_changes,
    reruns,
)

MODULES = (
    applying,
    queue_changes,
    reruns,
)
