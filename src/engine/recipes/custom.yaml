# Every other recipe builds on this one.
start_timeout: 10m
stall_timeout: 2m
pass_env:
  - HF_TOKEN
  - HF_ENDPOINT
  - HIP_VISIBLE_DEVICES
  - ROCR_VISIBLE_DEVICES
  - CUDA_VISIBLE_DEVICES
fatal:
  - Memory access fault by GPU
  - HSA_STATUS_ERROR
  - HW Exception by GPU
  - "Fatal Python error:"
