#include "measure/diagnosis.h"

#include "templates/error.h"

/* The first that matches counts. \1 is its first group. */
static const struct {
    const char *pattern, *remedy;
} faults[] = {
    {"(?:libgomp-1|libwinpthread-1|libgcc_s_seh-1)\\.dll",
     "it comes with MinGW; put its folder in the device's PATH, or for Wine in WINEPATH"},
    {"libomp|-lomp\\b",
     "install LLVM's OpenMP runtime for {triple} (on Debian: libomp-dev of that architecture), "
     "or use gcc with --cc"},
    {"libgomp|-lgomp\\b",
     "install GCC's OpenMP runtime for {triple} (on Debian: apt install libgomp1)"},
    {"Could not open '/lib[^']*/ld-",
     "tell the emulator where the C library is, with -L /usr/{triple}"},
    {"mingw32-ld: cannot find -lgcc",
     "clang does not find MinGW's libgcc; leave out --cc, or name that folder with --cflags -L"},
    {"crt\\w*\\.o|-l(?:gcc\\w*|c|m|mingw32)\\b|nosys\\.specs|invalid linker name|unrecognised "
     "emulation|"
     "\\b(?:std\\w+|string|math|windows|bits/[\\w-]+|gnu/[\\w-]+)\\.h'?:? (?:file not found|No "
     "such)",
     "install the C library and the linker for {triple} (on Debian: apt install {packages})"},
    {"([^\\s:]+): (?:cannot open shared object file|invalid ELF header|file too short)",
     "install \\1 for {triple} on the device, or put its folder in LD_LIBRARY_PATH"},
    {"(\\S+), which .* needs, was not found",
     "put \\1 in a folder of the device's PATH, or for Wine of WINEPATH"},
    {"([^\\s:]+)(?:: wrong ELF class| is for another architecture)",
     "replace \\1 by a build for {triple}"},
    {"version .(GLIBC\\w*_[\\d.]+). not found",
     "the device lacks \\1; build against its C library, with --cflags --sysroot=FOLDER"},
    {"(?:cannot find|unable to find library) (-l[^\\s:]+)",
     "install the library of \\1 for {triple}, or name its folder with -L"},
    {"does not load what libnvrtc built",
     "update NVIDIA's driver, or set AUTOTUNE_NVRTC to a libnvrtc of the driver's version"},
    {"invalid value for --gpu-architecture",
     "this libnvrtc does not know the GPU; set AUTOTUNE_NVRTC to a newer one, or for a GPU before "
     "sm_75 to CUDA 12's"},
    {"Illegal instruction",
     "the device lacks an instruction that the code uses; check -march and the other -m options in "
     "--cflags, and what the template's libraries were built for"},
};

char *at_diagnose(const char *trouble, at_platform platform) {
    for (guint i = 0; i < G_N_ELEMENTS(faults); i++) {
        g_autoptr(GRegex) pattern = g_regex_new(faults[i].pattern, G_REGEX_RAW, 0, NULL);
        g_autoptr(GMatchInfo) match = NULL;
        if (!g_regex_match(pattern, trouble, 0, &match))
            continue;
        g_autoptr(GString) remedy = g_string_new(faults[i].remedy);
        g_string_replace(remedy, "{triple}", at_platforms[platform].triple, 0);
        g_string_replace(
            remedy, "{packages}",
            platform == at_own_platform ? "libc6-dev gcc" : at_platforms[platform].packages, 0);
        g_autofree char *text = g_match_info_expand_references(match, remedy->str, NULL);
        return g_strconcat(trouble, "; ", text, NULL);
    }
    return NULL;
}

gboolean at_require_program(const char *name, GError **error) {
    static const char *const packages[][2] = {
        {"clang*", "clang libomp-dev"},
        {"arm-none-eabi-*", "gcc-arm-none-eabi libnewlib-arm-none-eabi"},
        {"x86_64-w64-mingw32-*", "gcc-mingw-w64-x86-64-win32"},
        {"aarch64-linux-gnu-*", "gcc-aarch64-linux-gnu"},
        {"riscv64-linux-gnu-*", "gcc-riscv64-linux-gnu"},
        {"gcc*", "gcc"},
        {"tcc", "tcc"},
        {"nvcc", "nvidia-cuda-toolkit"},
        {"ar", "binutils"},
        {"qemu-system-arm", "qemu-system-arm"},
        {"qemu-*", "qemu-user"},
        {"wine*", "wine wine64"},
        {"ssh", "openssh-client"},
        {"adb", "adb"}};
    g_autofree char *program = g_find_program_in_path(name), *base = g_path_get_basename(name);
    for (guint i = 0; !program && i < G_N_ELEMENTS(packages); i++)
        if (g_pattern_match_simple(packages[i][0], base))
            return at_refuse(
                error,
                "'%s' was not found; install it (on Debian: apt install %s), or name another", name,
                packages[i][1]);
    return program ||
           at_refuse(error, "'%s' was not found; install it, or give its whole path", name);
}
