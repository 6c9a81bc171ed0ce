command: python3 -m sglang.launch_server --model-path {model} --host 127.0.0.1 --port {port}
env:
  PYTHONUNBUFFERED: 1
token_ids: true
start_timeout: 45m
stall_timeout: 5m
fatal:
  - Scheduler hit an exception
profile:
  env:
    SGLANG_TORCH_PROFILER_DIR: "{traces}"
  routes: true
