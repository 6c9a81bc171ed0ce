# llama.cpp's profiler on Vulkan.
profile:
  env:
    GGML_VK_PERF_LOGGER: 1
  log: true
