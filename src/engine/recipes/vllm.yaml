command: vllm serve {model} --host 127.0.0.1 --port {port}
env:
  PYTHONUNBUFFERED: 1
token_ids: true
start_timeout: 45m
stall_timeout: 5m
fatal:
  - Engine core initialization failed
  - EngineCore encountered a fatal error
  - WorkerProc failed to start
  - Free memory on device.{0,80}less than desired
profile:
  args: [--profiler-config, '{"profiler": "torch", "torch_profiler_dir": "{traces}"}']
  routes: true
