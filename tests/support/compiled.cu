// Kernels for real compilers. The program needs no GPU: it prints nothing, and writes a made-up trace.
#ifdef __HIP__
#include <hip/hip_runtime.h>
#endif
#include <stdio.h>
#include <stdlib.h>

#ifndef LIVE
#define LIVE 4
#endif
#ifndef LITERAL
#define LITERAL 1.1
#endif
#ifndef TABLE
#define TABLE 2
#endif
#ifndef CALLED
#define CALLED 3
#endif

__constant__ float table[2] = {1, TABLE};

__device__ __noinline__ float called(float x) { return x * CALLED; }

extern "C" __global__ void calls(float *p) { p[0] = called(p[1]); }
extern "C" __global__ void looks_up(float *p, int i) { p[0] = table[i]; }
extern "C" __global__ void scales(double *p) { p[0] *= LITERAL; }

template <int N> __global__ void tiled(float *p) {
    __shared__ float tile[N];
    tile[threadIdx.x] = p[0];
    __syncthreads();
    p[1] = tile[3];
}
template __global__ void tiled<64>(float *);
template __global__ void tiled<512>(float *);

__global__ void indexed(float *p, int i) {
    volatile float own[64];
    own[i] = p[0];
    p[1] = own[i / 2];
}

// It holds LIVE values at once, and has room for 64.
__global__ void __launch_bounds__(1024) hungry(volatile float *p) {
    float live[LIVE];
#pragma unroll
    for (int j = 0; j < LIVE; ++j) live[j] = p[j];
#pragma unroll
    for (int j = 0; j < LIVE; ++j) p[j] = live[LIVE - 1 - j];
}

// Its arguments are a kernel's name, its microseconds, and the generation of an NVIDIA device or 0 for none.
int main(int, char **argv) {
    FILE *trace = fopen(getenv("ROOFSWEEP_TRACE"), "w");
    const char *device = "\"deviceProperties\": [{\"id\": 0, \"name\": \"NVIDIA GPU\", \"computeMajor\": %s}], ";
    fputs("{", trace);
    if (atoi(argv[3])) fprintf(trace, device, argv[3]);
    fprintf(trace, "\"traceEvents\": [{\"ph\": \"X\", \"cat\": \"kernel\", \"name\": \"%s\", \"ts\": 0, ", argv[1]);
    fprintf(trace, "\"dur\": %s, \"args\": {\"device\": 0%s}}]}", argv[2], getenv("MORE") ? getenv("MORE") : "");
    return fclose(trace);
}
