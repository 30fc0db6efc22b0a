/* PROGRAM WEIGHTS DATA REPORT packs the weights of each of JOBS, appends them to DATA, and reports
 * their offset there and the kernel's workspace. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PACKING_ALIGNMENT = 64 };

static const struct packing_job {
    size_t (*workspace_size)(void), (*packed_size)(void);
    void (*pack)(const void *weights, void *packed);
    size_t weight_bytes;
} packing_jobs[] = {JOBS};

static void packing_check(int is_fine) {
    if (!is_fine) {
        perror("error");
        exit(1);
    }
}

static void *packing_zeros(size_t size) {
    size += PACKING_ALIGNMENT - size % PACKING_ALIGNMENT;
    void *block = aligned_alloc(PACKING_ALIGNMENT, size);
    packing_check(block != NULL);
    return memset(block, 0, size);
}

int main(int argc, char **argv) {
    packing_check(argc == 4);
    FILE *in = fopen(argv[1], "rb"), *data = fopen(argv[2], "ab"), *report = fopen(argv[3], "w");
    packing_check(in && data && report && fseek(data, 0, SEEK_END) == 0);
    for (size_t i = 0; i < sizeof packing_jobs / sizeof *packing_jobs; i++) {
        const struct packing_job *job = &packing_jobs[i];
        while (ftell(data) % PACKING_ALIGNMENT)
            packing_check(fputc(0, data) != EOF);
        fprintf(report, "%ld %zu\n", ftell(data), job->workspace_size ? job->workspace_size() : 0);
        if (!job->pack)
            continue;
        void *weights = packing_zeros(job->weight_bytes),
             *packed = packing_zeros(job->packed_size());
        packing_check(fread(weights, 1, job->weight_bytes, in) == job->weight_bytes);
        job->pack(weights, packed);
        packing_check(fwrite(packed, 1, job->packed_size(), data) == job->packed_size());
        free(weights);
        free(packed);
    }
    packing_check(fclose(data) == 0 && fclose(report) == 0);
    return 0;
}
