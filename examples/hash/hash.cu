// A kernel with no floating-point work: it hashes 32-bit keys, and belongs on an integer roofline.
// More rounds move it from the memory roof to the integer roof.
//     nvcc -O3 -lineinfo -arch=native hash.cu -o hash && ./hash 64
#include <stdint.h>
#include <string.h>

#include <numeric>
#include <vector>

#include "../gpu.h"

constexpr int KEYS = 1 << 24, BLOCK = 256, LAUNCHES = 4;

__host__ __device__ uint32_t mix(uint32_t key, int rounds) {
    for (int round = 0; round < rounds; round++) key = (key ^ (key >> 15)) * 2654435761u + round;
    return key;
}

__global__ void hash_keys(const uint32_t *keys, uint32_t *hashes, int rounds) {
    int i = blockIdx.x * BLOCK + threadIdx.x;
    hashes[i] = mix(keys[i], rounds);
}

int main(int argc, char **argv) {
    int rounds = argc > 1 ? atoi(argv[1]) : 0;
    bool verify = argc == 3 && strcmp(argv[2], "--verify") == 0;
    if (rounds <= 0 || argc > 2 + verify) {
        fprintf(stderr, "usage: %s ROUNDS [--verify]\n", argv[0]);
        return 2;
    }
    std::vector<uint32_t> keys(KEYS), hashes(KEYS);
    std::iota(keys.begin(), keys.end(), 0u);
    uint32_t *gpu_keys = copy_to_gpu(keys.data(), KEYS), *gpu_hashes = copy_to_gpu(hashes.data(), KEYS);
    for (int i = 0; i < LAUNCHES; i++) hash_keys<<<KEYS / BLOCK, BLOCK>>>(gpu_keys, gpu_hashes, rounds);
    copy_from_gpu(hashes.data(), gpu_hashes, KEYS);
    for (int i = 0; verify && i < KEYS; i++)
        if (hashes[i] != mix(keys[i], rounds)) {
            fprintf(stderr, "wrong hash of key %d\n", i);
            return 1;
        }
    return 0;
}
