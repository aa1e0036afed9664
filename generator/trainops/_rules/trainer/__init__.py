"""Jobs that get their pods, and then do not train as their author meant."""
