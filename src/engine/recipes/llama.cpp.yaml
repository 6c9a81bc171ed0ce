# The slots share --ctx-size evenly, and a full slot cuts output short without an error.
command: >-
  llama-server --model {model} --host 127.0.0.1 --port {port}
  --parallel {concurrency} --ctx-size {total_context} --cache-ram 0
request:
  cache_prompt: false
token_ids: true
start_timeout: 30m
stall_timeout: 5m
fatal:
  - GGML_ASSERT\(.*\) failed
  - "ROCm error:"
  - ErrorDeviceLost
