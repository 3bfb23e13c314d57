"""ROS 2: the only folder that imports it."""

import os

# Before NumPy loads. Our matrices are small: more BLAS threads would only fight the networks.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
