#ifndef AUTOTUNE_LAUNCH_CUDA
#define AUTOTUNE_LAUNCH_CUDA

struct autotune_launch {
    const void *kernel;
    unsigned grid[3], block[3], shared_bytes;
    bool is_early;
};

static cudaError_t autotune_run(const autotune_launch *launches, int count, void **arguments,
                                cudaStream_t stream) {
    cudaError_t result = cudaSuccess;
    for (const autotune_launch *l = launches; !result && l < launches + count; l++) {
        cudaLaunchAttribute early = {};
        early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
        early.val.programmaticStreamSerializationAllowed = 1;
        const cudaLaunchConfig_t config = {dim3(l->grid[0], l->grid[1], l->grid[2]),
                                           dim3(l->block[0], l->block[1], l->block[2]),
                                           l->shared_bytes,
                                           stream,
                                           &early,
                                           l->is_early};
        if (l->shared_bytes)
            result = cudaFuncSetAttribute(l->kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                          (int)l->shared_bytes);
        if (!result)
            result = cudaLaunchKernelExC(&config, l->kernel, arguments);
    }
    return result;
}

#endif
