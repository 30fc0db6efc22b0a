/* A batch of products through OpenBLAS; a product with one row or column is a matrix times a
 * vector. */
#include <cblas.h>
#include <stddef.h>

void openblas_repeat(const float *a, const float *b, float *c, int batch, int m, int n, int k,
                     int b_is_transposed, int calls);

void openblas_repeat(const float *a, const float *b, float *c, int batch, int m, int n, int k,
                     int b_is_transposed, int calls) {
    enum CBLAS_TRANSPOSE turn = b_is_transposed ? CblasTrans : CblasNoTrans;
    for (int call = 0; call < calls; call++)
        for (size_t i = 0; i < (size_t)batch; i++) {
            const float *x = a + i * m * k, *y = b + i * n * k;
            float *z = c + i * m * n;
            if (m == 1 && b_is_transposed)
                cblas_sgemv(CblasRowMajor, CblasNoTrans, n, k, 1, y, k, x, 1, 0, z, 1);
            else if (m == 1)
                cblas_sgemv(CblasRowMajor, CblasTrans, k, n, 1, y, n, x, 1, 0, z, 1);
            else if (n == 1)
                cblas_sgemv(CblasRowMajor, CblasNoTrans, m, k, 1, x, k, y, 1, 0, z, 1);
            else
                cblas_sgemm(CblasRowMajor, CblasNoTrans, turn, m, n, k, 1, x, k, y,
                            b_is_transposed ? k : n, 0, z, n);
        }
}
