// C = A B for n x n floats in SYCL, three ways. ONEAPI_DEVICE_SELECTOR picks the device.
//     icpx -fsycl -O3 -g -fp-model=precise -DMETHOD=tiled -DTILE=16 gemm.sycl.cpp -o gemm && ./gemm 1024
// icpx's default floating-point model assumes that there are no NaNs, and the check relies on them.
#include <sycl/sycl.hpp>

#include "matrices.h"

constexpr int LAUNCHES = 4;
using Item = sycl::nd_item<2>;
using Grid = sycl::nd_range<2>;

static float dot_product(int n, const float *a, const float *b, int row, int column) {
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + column];
    return sum;
}

// Neighbouring work-items (dimension 1) take neighbouring rows, so each reads A from a cache line of its own.
void naive(sycl::handler &group, Grid grid, int n, const float *a, const float *b, float *c) {
    group.parallel_for<class gemm_naive>(grid, [=](Item item) {
        int row = item.get_global_id(1), column = item.get_global_id(0);
        c[row * n + column] = dot_product(n, a, b, row, column);
    });
}

// Neighbouring work-items take neighbouring columns, so their loads coalesce.
void reordered(sycl::handler &group, Grid grid, int n, const float *a, const float *b, float *c) {
    group.parallel_for<class gemm_reordered>(grid, [=](Item item) {
        int row = item.get_global_id(0), column = item.get_global_id(1);
        c[row * n + column] = dot_product(n, a, b, row, column);
    });
}

// A work-group loads each tile of A and B once, into shared local memory.
void tiled(sycl::handler &group, Grid grid, int n, const float *a, const float *b, float *c) {
    sycl::local_accessor<float, 2> a_tile(grid.get_local_range(), group), b_tile(grid.get_local_range(), group);
    group.parallel_for<class gemm_tiled>(grid, [=](Item item) {
        int y = item.get_local_id(0), x = item.get_local_id(1);
        int row = item.get_global_id(0), column = item.get_global_id(1);
        float sum = 0;
        for (int k0 = 0; k0 < n; k0 += TILE) {
            a_tile[y][x] = a[row * n + k0 + x];
            b_tile[y][x] = b[(k0 + y) * n + column];
            sycl::group_barrier(item.get_group());
            for (int k = 0; k < TILE; k++) sum += a_tile[y][k] * b_tile[k][x];
            sycl::group_barrier(item.get_group());
        }
        c[row * n + column] = sum;
    });
}

int main(int argc, char **argv) try {
    Problem p = make_problem(argc, argv);
    size_t n = p.n, count = n * n;
    sycl::queue queue{sycl::property::queue::in_order()};
    float *a = sycl::malloc_device<float>(3 * count, queue), *b = a + count, *c = b + count;
    queue.copy(p.a, a, 3 * count);
    Grid grid{{n, n}, {TILE, TILE}};
    for (int i = 0; i < LAUNCHES; i++) queue.submit([&](sycl::handler &group) { METHOD(group, grid, p.n, a, b, c); });
    queue.copy(c, p.c, count).wait_and_throw();
    sycl::free(a, queue);
    return p.verify ? check_product(p) : 0;
} catch (const sycl::exception &error) {
    fprintf(stderr, "SYCL error: %s\n", error.what());
    return 1;
}
