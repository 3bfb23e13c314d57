"""One way to run a torch module: TensorRT, CUDA or OpenVINO."""
