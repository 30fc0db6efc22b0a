/* Compiles only if the runner's list of calls and constants agrees with the vendor's headers. The
 * command line names its file as LIST. */
#include <type_traits>
#include LIST

template <class T> struct shape {
    /* Handles and callbacks are void * there, and enums are int. */
    static constexpr int of() {
        using pointee = std::remove_cv_t<std::remove_pointer_t<T>>;
        if constexpr (!std::is_pointer_v<T>)
            return (std::is_floating_point_v<T> ? 16 : 0) + sizeof(T);
        else if constexpr (std::is_scalar_v<pointee>)
            return 32 + 64 * shape<pointee>::of();
        else
            return 32;
    }
};

template <class R, class... A, class S, class... B> constexpr bool agree(R (*)(A...), S (*)(B...)) {
    return shape<R>::of() == shape<S>::of() && ((shape<A>::of() == shape<B>::of()) && ...);
}

#define CHECK_CALL(result, name, ...)                                                              \
    static_assert(agree((result(*)(__VA_ARGS__)) nullptr, &name), #name);
#define CHECK_CONSTANT(name, value) static_assert(name == value, #name);

#ifdef OPENCL_CALLS
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
OPENCL_CALLS(CHECK_CALL)
OPENCL_CONSTANTS(CHECK_CONSTANT)
#else
#include <cuda.h>
#include <nvrtc.h>
CUDA_CALLS(CHECK_CALL)
NVRTC_CALLS(CHECK_CALL)
CUDA_CONSTANTS(CHECK_CONSTANT)
static_assert(sizeof(cuda_attribute) == sizeof(CUlaunchAttribute) &&
              offsetof(cuda_attribute, value) == offsetof(CUlaunchAttribute, value));
static_assert(sizeof(cuda_launch) == sizeof(CUlaunchConfig) &&
              offsetof(cuda_launch, block) == offsetof(CUlaunchConfig, blockDimX) &&
              offsetof(cuda_launch, shared_bytes) == offsetof(CUlaunchConfig, sharedMemBytes) &&
              offsetof(cuda_launch, stream) == offsetof(CUlaunchConfig, hStream) &&
              offsetof(cuda_launch, attributes) == offsetof(CUlaunchConfig, attrs) &&
              offsetof(cuda_launch, attribute_count) == offsetof(CUlaunchConfig, numAttrs));
#endif
