"""The arithmetic of fit: what pods ask for, against nodes, quotas and queues. The rules are in `checks/fit`."""
