# ATOM's own --port is a channel between its processes; HTTP is on --server-port.
command: >-
  python -m atom.entrypoints.openai_server
  --model {model} --host 127.0.0.1 --server-port {port}
env:
  PYTHONUNBUFFERED: 1
devices: [/dev/kfd, /dev/dri]
token_ids: false
start_timeout: 45m
stall_timeout: 5m
fatal:
  - proc died
  - SHUTDOWN signal
  - InductorError
  - MEMORY_VIOLATION
  - ASSERT_TRAP
  - Engine core initialization failed
profile:
  args: [--torch-profiler-dir, "{traces}"]
  routes: true
