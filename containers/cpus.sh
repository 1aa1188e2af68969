#!/bin/sh
# Print the CPU types whose kernels this machine can run, the fastest first.
has() { for flag; do grep -qw "$flag" "$cpuinfo" || return; done; }
cpuinfo=${1:-/proc/cpuinfo}
if has avx2 bmi1 bmi2 f16c fma movbe; then echo x86-64-v3; fi
if has sse4_2 popcnt; then echo x86-64-v2; else echo generic; fi
