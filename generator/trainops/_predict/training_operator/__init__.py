"""Jobs of the Training Operator (v1) and the MPI Operator."""
