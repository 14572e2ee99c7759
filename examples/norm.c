// The tutorial's kernel: the sum of a vector's squares, in LANES partial sums.
//     cc -O3 -DLANES=16 norm.c -o norm && ./norm
#include "trace.h"

#ifndef LANES
#define LANES 16
#endif
enum { N = 1 << 16, LAUNCHES = 1000 };

// Each addition waits for the one before it in its lane, so more lanes keep more of the core busy.
float norm(const float *x) {
    float sums[LANES] = {0};
    for (int i = 0; i + LANES <= N; i += LANES)
        for (int lane = 0; lane < LANES; lane++) sums[lane] += x[i + lane] * x[i + lane];
    float total = 0;
    for (int lane = 0; lane < LANES; lane++) total += sums[lane];
    return total;
}

int main(int argc, char **argv) {
    static float x[N];
    long expected = 0;
    // Small whole numbers keep the sum exact in any order.
    for (int i = 0; i < N; i++) {
        x[i] = 1 + i % 3;
        expected += (1 + i % 3) * (1 + i % 3);
    }
    // Called through a volatile pointer, so that the compiler can neither drop a launch nor move it past the clock.
    float (*volatile kernel)(const float *) = norm;
    if (argc > 1 && strcmp(argv[1], "--verify") == 0) {
        if (kernel(x) == expected) return 0;
        fprintf(stderr, "wrong answer: %.0f in place of %ld\n", kernel(x), expected);
        return 1;
    }
    static double marks_us[LAUNCHES + 1];
    marks_us[0] = now_us();
    for (int i = 1; i <= LAUNCHES; i++) {
        kernel(x);
        marks_us[i] = now_us();
    }
    return write_trace("norm", marks_us, LAUNCHES);
}
