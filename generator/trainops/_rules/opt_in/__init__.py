"""The rules whose pages say `optIn`. They are imported only when a policy names one."""

from trainops._rules.opt_in import (
    accounting,
    ceilings,
    deadlines,
    evictions,
    images,
    kinds,
    namespaces,
    patches,
    permissions,
    security,
)

MODULES = (
    accounting,
    ceilings,
    deadlines,
    evictions,
    images,
    kinds,
    namespaces,
    patches,
    permissions,
    security,
)
