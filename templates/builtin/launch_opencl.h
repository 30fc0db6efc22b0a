#ifndef AUTOTUNE_LAUNCH_OPENCL
#define AUTOTUNE_LAUNCH_OPENCL

struct autotune_argument {
    size_t size;
    const void *value;
};

struct autotune_launch {
    const char *kernel;
    size_t grid[3], block[3], shared_bytes;
};

static cl_program autotune_build(cl_command_queue queue, const char *const *lines, size_t count,
                                 const char *flags, cl_int *error) {
    cl_context context = NULL;
    cl_device_id device = NULL;
    cl_program program = NULL;
    cl_int result = clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof context, &context, NULL);
    if (!result)
        result = clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof device, &device, NULL);
    if (!result)
        program =
            clCreateProgramWithSource(context, (cl_uint)count, (const char **)lines, NULL, &result);
    if (!result)
        result = clBuildProgram(program, 1, &device, flags, NULL, NULL);
    if (result && program)
        clReleaseProgram(program);
    if (error)
        *error = result;
    return result ? NULL : program;
}

/* Each call has a kernel object of its own, so that threads can share the program. */
static cl_int autotune_enqueue(cl_program program, const struct autotune_launch *launch,
                               const struct autotune_argument *arguments, cl_uint count,
                               cl_command_queue queue) {
    size_t global[3];
    cl_int result = CL_SUCCESS;
    cl_kernel kernel = clCreateKernel(program, launch->kernel, &result);
    for (int axis = 0; axis < 3; axis++)
        global[axis] = launch->grid[axis] * launch->block[axis];
    for (cl_uint i = 0; !result && i < count; i++)
        result = clSetKernelArg(kernel, i, arguments[i].size, arguments[i].value);
    if (!result && launch->shared_bytes)
        result = clSetKernelArg(kernel, count, launch->shared_bytes, NULL);
    if (!result)
        result =
            clEnqueueNDRangeKernel(queue, kernel, 3, NULL, global, launch->block, 0, NULL, NULL);
    if (kernel)
        clReleaseKernel(kernel);
    return result;
}

/* Each launch needs the results of the one before, so the queue must keep their order. */
static cl_int autotune_run(cl_program program, const struct autotune_launch *launches,
                           int launch_count, const struct autotune_argument *arguments,
                           cl_uint count, cl_command_queue queue) {
    cl_command_queue_properties kind = 0;
    cl_int result = clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof kind, &kind, NULL);
    if (kind & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
        result = CL_INVALID_COMMAND_QUEUE;
    for (int i = 0; !result && i < launch_count; i++)
        result = autotune_enqueue(program, &launches[i], arguments, count, queue);
    return result;
}

#endif
