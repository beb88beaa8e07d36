/* An FMI 2 lag with any number of variables, which does almost nothing.
 * References below OUTPUTS keep what they are set to, and each one from there on is a further output. */
#include <stdlib.h>

enum { U, Y, GAIN, OUTPUTS = 1000000 };

#define ANSWERS(name) int fmi2##name(void) { return 0; }
ANSWERS(SetupExperiment) ANSWERS(EnterInitializationMode) ANSWERS(ExitInitializationMode) ANSWERS(Terminate)
ANSWERS(Reset) ANSWERS(SetDebugLogging) ANSWERS(GetInteger) ANSWERS(SetInteger) ANSWERS(GetBoolean) ANSWERS(SetBoolean)
ANSWERS(GetString) ANSWERS(SetString)

const char *fmi2GetVersion(void) { return "2.0"; }
const char *fmi2GetTypesPlatform(void) { return "default"; }
void fmi2FreeInstance(double *real) { free(real); }

void *fmi2Instantiate(void) {
    double *real = calloc(OUTPUTS, sizeof *real);
    if (real) real[U] = 1, real[GAIN] = DEFAULT_GAIN;
    return real;
}

int fmi2SetReal(double *real, const unsigned *at, size_t count, const double *value) {
    while (count--) real[at[count]] = value[count];
    return 0;
}

int fmi2GetReal(double *real, const unsigned *at, size_t count, double *value) {
    while (count--) value[count] = at[count] < OUTPUTS ? real[at[count]] : real[Y] * (1 + 1e-6 * (at[count] - OUTPUTS));
    return 0;
}

int fmi2DoStep(double *real, double time, double step) {
    (void)time;
    real[Y] += step * (real[GAIN] * (1 + real[U]) - real[Y]);
    return 0;
}
