// C = A B for n x n floats on an NVIDIA or AMD GPU, three ways.
//     nvcc -O3 -lineinfo -arch=native -DMETHOD=tiled -DTILE=16 gemm.cu -o gemm && ./gemm 1024
//     hipcc -O3 -DMETHOD=tiled -DTILE=16 -x hip gemm.cu -o gemm && ./gemm 1024
#include "../gpu.h"
#include "matrices.h"

static_assert(TILE * TILE <= 1024, "a block has at most 1024 threads");
constexpr int LAUNCHES = 4;

__device__ float dot_product(int n, const float *a, const float *b, int row, int column) {
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + column];
    return sum;
}

// Neighbouring threads take neighbouring rows, so each reads A from a cache line of its own.
__global__ void naive(int n, const float *a, const float *b, float *c) {
    int row = blockIdx.x * TILE + threadIdx.x, column = blockIdx.y * TILE + threadIdx.y;
    c[row * n + column] = dot_product(n, a, b, row, column);
}

// Neighbouring threads take neighbouring columns, so their loads coalesce.
__global__ void reordered(int n, const float *a, const float *b, float *c) {
    int row = blockIdx.y * TILE + threadIdx.y, column = blockIdx.x * TILE + threadIdx.x;
    c[row * n + column] = dot_product(n, a, b, row, column);
}

// A block loads each tile of A and B once, into shared memory.
__global__ void tiled(int n, const float *a, const float *b, float *c) {
    __shared__ float a_tile[TILE][TILE], b_tile[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y;
    int row = blockIdx.y * TILE + y, column = blockIdx.x * TILE + x;
    float sum = 0;
    for (int k0 = 0; k0 < n; k0 += TILE) {
        a_tile[y][x] = a[row * n + k0 + x];
        b_tile[y][x] = b[(k0 + y) * n + column];
        __syncthreads();
        for (int k = 0; k < TILE; k++) sum += a_tile[y][k] * b_tile[k][x];
        __syncthreads();
    }
    c[row * n + column] = sum;
}

int main(int argc, char **argv) {
    Problem p = make_problem(argc, argv);
    size_t count = (size_t)p.n * p.n;
    float *a = copy_to_gpu(p.a, count), *b = copy_to_gpu(p.b, count), *c = copy_to_gpu(p.c, count);
    dim3 grid(p.n / TILE, p.n / TILE), block(TILE, TILE);
    for (int i = 0; i < LAUNCHES; i++) METHOD<<<grid, block>>>(p.n, a, b, c);
    copy_from_gpu(p.c, c, count);
    return p.verify ? check_product(p) : 0;
}
