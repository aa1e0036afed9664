"""What each ML policy of a runtime does. A module has `refusals(draft)` and `apply(draft)`, which both yield faults:
the first for Trainer's webhook, the second for its controller, which then builds nothing."""
