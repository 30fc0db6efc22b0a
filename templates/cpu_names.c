#include "templates/cpu_names.h"

#include <stddef.h>

const at_named_cpu at_named_cpus[] = {
    {"x86-64", AT_LINUX_X86_64, NULL, ""},
    {"core2", AT_LINUX_X86_64, NULL, "ssse3"},
    {"x86-64-v2 nehalem corei7 westmere silvermont goldmont tremont", AT_LINUX_X86_64, NULL,
     "sse4.2 popcnt"},
    {"sandybridge corei7-avx", AT_LINUX_X86_64, "x86-64-v2", "avx"},
    {"ivybridge core-avx-i", AT_LINUX_X86_64, "sandybridge", "f16c"},
    {"x86-64-v3 core-avx2 haswell broadwell skylake znver1 znver2 znver3", AT_LINUX_X86_64,
     "ivybridge", "avx2 fma bmi bmi2"},
    {"alderlake raptorlake meteorlake arrowlake sierraforest", AT_LINUX_X86_64, "x86-64-v3",
     "avxvnni"},
    {"x86-64-v4 skylake-avx512", AT_LINUX_X86_64, "x86-64-v3",
     "avx512cd avx512dq avx512bw avx512vl"},
    {"cascadelake", AT_LINUX_X86_64, "x86-64-v4", "avx512vnni"},
    {"cooperlake", AT_LINUX_X86_64, "cascadelake", "avx512bf16"},
    {"icelake-client icelake-server tigerlake rocketlake", AT_LINUX_X86_64, "cascadelake",
     "avx512vbmi avx512vbmi2"},
    {"znver4", AT_LINUX_X86_64, "icelake-server", "avx512bf16"},
    {"sapphirerapids emeraldrapids graniterapids znver5", AT_LINUX_X86_64, "znver4", "avxvnni"},
    {"cortex-a35 cortex-a53 cortex-a57 cortex-a72 cortex-a73", AT_LINUX_AARCH64, NULL, "neon"},
    {"cortex-a55 cortex-a75 cortex-a76 cortex-a77 cortex-a78 cortex-x1 neoverse-n1 apple-m1",
     AT_LINUX_AARCH64, NULL, "fullfp16 dotprod"},
    {"neoverse-v1 neoverse-n2 neoverse-v2", AT_LINUX_AARCH64, "neoverse-n1", "sve"},
    {"cortex-m4 cortex-m7", AT_CORTEX_M4, NULL, ""},
    {0},
};
