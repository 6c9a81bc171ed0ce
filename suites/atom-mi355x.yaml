# A nightly sweep of ATOM on one node of eight MI355X, with the workload of ATOM's own benchmark.
# It has not yet run on that hardware. Models are downloaded once, into Hugging Face's cache on
# the host; set HF_TOKEN for the gated ones.
name: atom-nightly
testbed: mi355x-8gpu
runner: [self-hosted, mi355x]
confirm_budget: 90m
engine:
  kind: atom
  image: rocm/atom-dev:nightly_202608091507
  # Keep this file one folder down in an ATOM clone, and that clone's code runs in place of the image's.
  checkout: ..
  args: [--kv_cache_dtype, fp8]
  env:
    ATOM_DISABLE_MMAP: true
sweep:
  shapes: [1024/1024, 8192/1024]
  concurrency: [4, 8, 16, 32, 64, 128, 256]
models:
  - name: DeepSeek-R1-0528
    path: deepseek-ai/DeepSeek-R1-0528
    args: [-tp, 8, --trust-remote-code]
    variants:
      - {}
      - &mtp3
        name: MTP3
        args: [--method, mtp, --num-speculative-tokens, 3]
        # How many drafted tokens are accepted depends on the prompt looking like a conversation.
        sweep: {chat_template: true}
      - name: DPA
        args: [--enable-dp-attention]
        sweep: {concurrency: [64, 128, 256, 512]}

  - name: DeepSeek-R1-0528-MXFP4
    path: amd/DeepSeek-R1-0528-MXFP4-MTP-MoEFP4
    args: [-tp, 4]
    variants: [{}, *mtp3]

  - name: Qwen3.5-397B-A17B-FP8
    path: Qwen/Qwen3.5-397B-A17B-FP8
    args: [-tp, 4, --no-enable_prefix_caching]
    variants: [{}, *mtp3]

  - name: gpt-oss-120b
    path: openai/gpt-oss-120b
    args: [--gpu-memory-utilization, 0.9]

  - name: Llama-3.3-70B-Instruct-MXFP4
    path: amd/Llama-3.3-70B-Instruct-MXFP4-Preview
    args: [-tp, 1]
