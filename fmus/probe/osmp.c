/* An FMI 2 FMU that passes messages by their addresses, as OSMP does. tests/cli/fmus/osmp.rs describes it.
 *
 * A message is one double, and `padding` zeros. `y` is the one that came in, and the one that goes out is `y` plus `gain` times the time. */
#include <stdint.h>
#include <stdlib.h>

enum { IN = 0, OUT = 3, LOW = 0, HIGH, SIZE };
enum { Y, GAIN, PADDING };

typedef struct { int integer[6]; double real[3], *buffers[2]; int steps; } Model;

void *fmi2Instantiate(void) {
    Model *m = calloc(1, sizeof *m);
    return m->real[GAIN] = 1, m;
}

void fmi2FreeInstance(Model *m) { free(m->buffers[0]), free(m->buffers[1]), free(m); }
int fmi2SetupExperiment(Model *m) { return 0; }
int fmi2EnterInitializationMode(Model *m) { return 0; }
int fmi2ExitInitializationMode(Model *m) { return 0; }
int fmi2Terminate(Model *m) { return 0; }

int fmi2GetReal(Model *m, const unsigned *at, size_t n, double *values) { while (n--) values[n] = m->real[at[n]]; return 0; }
int fmi2SetReal(Model *m, const unsigned *at, size_t n, const double *values) { while (n--) m->real[at[n]] = values[n]; return 0; }
int fmi2GetInteger(Model *m, const unsigned *at, size_t n, int *values) { while (n--) values[n] = m->integer[at[n]]; return 0; }
int fmi2SetInteger(Model *m, const unsigned *at, size_t n, const int *values) { while (n--) m->integer[at[n]] = values[n]; return 0; }

int fmi2DoStep(Model *m, double time, double length) {
    const int *in = m->integer + IN;
    if (in[SIZE]) m->real[Y] = *(double *)(uintptr_t)((uint64_t)(uint32_t)in[HIGH] << 32 | (uint32_t)in[LOW]);
    /* A message lasts until the second step after its own. */
    double **buffer = &m->buffers[m->steps++ % 2];
    const int size = sizeof **buffer + m->real[PADDING];
    if (*buffer) **buffer = -1;
    free(*buffer), *buffer = calloc(1, size);
    **buffer = m->real[Y] + m->real[GAIN] * (time + length);
    const uint64_t address = (uintptr_t)*buffer;
    m->integer[OUT + LOW] = address, m->integer[OUT + HIGH] = address >> 32, m->integer[OUT + SIZE] = size;
    return 0;
}
