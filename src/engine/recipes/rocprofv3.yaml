# llama.cpp's profiler on ROCm.
profile:
  wrapper: rocprofv3 --kernel-trace --output-format csv --output-directory {traces} --
