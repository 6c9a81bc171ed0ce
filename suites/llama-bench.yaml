# llama-bench on the bundled engine, sized for two CPU cores. On a GPU, try a larger model with
# tests: [pp512, tg128], depth: [0, 4096, 16384] and device: [ROCm0].
name: llama-bench
engine:
  kind: llama.cpp
  args: [--threads, 1]
sweep:
  llama_bench:
    tests: [pp128, tg32]
    depth: [0, 256]
    fa: [0, 1]
    repetitions: 3
models:
  - name: SmolLM2-135M
    path: HuggingFaceTB/SmolLM2-135M-Instruct
