# A real engine and a real model, small enough for two CPU cores.
# The first run downloads both, about 450 MB, and starts the baseline.
name: quickstart
engine:
  kind: llama.cpp
  # One thread leaves a core for the load generator, and steadies the numbers.
  args: [--threads, 1]
sweep:
  shapes: [64/8, 128/16]
  concurrency: [1, 4]
  num_prompts: 8
  warmups_per_slot: 1
models:
  - name: SmolLM2-135M
    path: HuggingFaceTB/SmolLM2-135M-Instruct
