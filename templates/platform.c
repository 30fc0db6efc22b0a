#include "templates/platform.h"

#include "templates/metric.h"

const at_platform_facts at_platforms[AT_PLATFORMS] = {
    [AT_UNLISTED] = {"native", "^native(-.*linux.*)?$", AT_LINUX, "", TRUE, 16, "clang", "", "1",
                     ""},
    [AT_LINUX_X86_64] = {"x86_64-linux-gnu", "^(x86_64|amd64)(-.*linux.*)?$", AT_LINUX, "", TRUE,
                         16, "clang", "",
                         "defined __linux__ && defined __x86_64__ && defined __LP64__",
                         "lld libc6-dev-amd64-cross libgcc-12-dev-amd64-cross"},
    [AT_LINUX_AARCH64] = {"aarch64-linux-gnu", "^(aarch64|arm64)(-.*linux.*)?$", AT_LINUX, "neon",
                          TRUE, 32, "clang", "", "defined __linux__ && defined __aarch64__",
                          "lld libc6-dev-arm64-cross libgcc-12-dev-arm64-cross"},
    [AT_LINUX_RISCV64] =
        {"riscv64-linux-gnu", "^riscv64(-.*linux.*)?$", AT_LINUX, "", FALSE, 32, "clang", "",
         "defined __linux__ && __riscv_xlen == 64",
         "binutils-riscv64-linux-gnu libc6-dev-riscv64-cross libgcc-12-dev-riscv64-cross"},
    [AT_WINDOWS_X86_64] = {"x86_64-w64-mingw32", "^(x86_64|amd64)-.*(mingw32|windows)", AT_WINDOWS,
                           "", TRUE, 16, "x86_64-w64-mingw32-gcc", "",
                           "defined _WIN64 && defined __x86_64__", "gcc-mingw-w64-x86-64-win32"},
    [AT_CORTEX_M4] = {"thumbv7em-none-eabihf", "^(thumb|arm)v7em-.*eabihf$", AT_BARE_METAL, "",
                      FALSE, 32, "arm-none-eabi-gcc", "-mcpu=cortex-m4 -mthumb -mfloat-abi=hard",
                      "defined __ARM_ARCH_7EM__ && defined __ARM_PCS_VFP",
                      "gcc-arm-none-eabi libnewlib-arm-none-eabi"},
    [AT_OTHER_BOARD] = {"none", "(^|-)(none|elf)($|-)", AT_BARE_METAL, "", FALSE, 16, NULL, "", "1",
                        ""},
};

const char *at_cpu_metric(const at_cpu *cpu) {
    const char *mark =
        at_is_bare_metal(cpu->platform) ? g_strrstr(cpu->model, AT_BEFORE_UNIT) : NULL;
    return mark ? at_metric_reported(mark + strlen(AT_BEFORE_UNIT), FALSE) : AT_TIME;
}
