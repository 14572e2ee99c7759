/* An MPI program for tests. Each rank notes its execution and writes a made-up trace. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    int rank, sum;
    char trace[4096];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    FILE *file = fopen(getenv("EXECUTIONS"), "a");
    fprintf(file, "rank%d %s sum=%d\n", rank, getenv("CUDA_VISIBLE_DEVICES"), sum);
    fclose(file);
    snprintf(trace, sizeof trace, "%s.%d", getenv("ROOFSWEEP_TRACE"), rank);
    file = fopen(trace, "w");
    fprintf(file, "[{\"ph\": \"X\", \"cat\": \"kernel\", \"name\": \"work\", \"ts\": 0, \"dur\": %d}]", 100 + rank);
    fclose(file);
    return MPI_Finalize();
}
