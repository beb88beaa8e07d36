/* The ring's module, an FMU that does almost nothing, so that what is measured is the orchestrator. -DFMI3 for FMI 3.
 * Three real outputs relax toward three inputs plus a sawtooth, beside an integer and a Boolean port each way.
 * `work` makes a step spin for that many seconds. Any higher reference reads as a further output. */
#include <stdbool.h>
#include <stdlib.h>
#include <time.h>

enum { INPUTS = 0, OUTPUTS = 3, GAIN = 6, WORK = 7, REALS = 8, GEARS = 8, FLAGS = 10 };

typedef struct {
    double real[REALS];
    int gear[2], flag[2];
} Module;

/* A variable of the library, as most exporters have. Each instance then needs its own copy of the library. */
static unsigned steps;

static double thread_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void *instantiate(void) {
    Module *module = calloc(1, sizeof *module);
    if (module) module->real[GAIN] = 0.5;
    return module;
}

static int advance(Module *module, double step) {
    double *real = module->real, push = (steps++ % 1024) / 1024.0 + 0.01 * module->gear[0] * module->flag[0];
    for (int port = 0; port < 3; port++)
        real[OUTPUTS + port] += step * (1 + port) * (real[GAIN] * real[INPUTS + port] + push - real[OUTPUTS + port]);
    module->gear[1] = (module->gear[0] + (steps >> 9)) & 7;
    module->flag[1] = module->flag[0] ^ (steps >> 8 & 1);
    if (real[WORK] > 0)
        for (double until = thread_seconds() + real[WORK]; thread_seconds() < until;) continue;
    return 0;
}

#define ACCESS(name, type, first, size, statement)                                    \
    int name(Module *module, const unsigned *references, size_t count, type *value) { \
        for (; count--; value++) {                                                    \
            unsigned at = *references++ - first;                                      \
            if (at >= size) return 3;                                                 \
            statement;                                                                \
        }                                                                             \
        return 0;                                                                     \
    }
#define PORTS(fmi, Real, Integer, boolean)                                                                     \
    ACCESS(fmi##Set##Real, double, 0, REALS, module->real[at] = *value)                                        \
    ACCESS(fmi##Get##Real, double, 0, ~0u, *value = at < REALS ? module->real[at] : at + module->real[OUTPUTS]) \
    ACCESS(fmi##Set##Integer, int, GEARS, 2, module->gear[at] = *value)                                        \
    ACCESS(fmi##Get##Integer, int, GEARS, 2, *value = module->gear[at])                                        \
    ACCESS(fmi##SetBoolean, boolean, FLAGS, 2, module->flag[at] = *value)                                      \
    ACCESS(fmi##GetBoolean, boolean, FLAGS, 2, *value = module->flag[at])

#ifdef FMI3
#define ANSWERS(status, name) int fmi3##name(void) { return status; }
PORTS(fmi3, Float64, Int32, bool)
void *fmi3InstantiateCoSimulation(void) { return instantiate(); }
void fmi3FreeInstance(Module *module) { free(module); }
const char *fmi3GetVersion(void) { return "3.0"; }

int fmi3DoStep(Module *module, double time, double step, bool final, bool *event, bool *ends, bool *early, double *at) {
    (void)final;
    *event = *ends = *early = false;
    *at = time + step;
    return advance(module, step);
}

/* Other orchestrators refuse a library that lacks one of the standard's functions. */
#define BOTH(type) ANSWERS(0, Get##type) ANSWERS(0, Set##type)
BOTH(Float32) BOTH(Int8) BOTH(UInt8) BOTH(Int16) BOTH(UInt16) BOTH(UInt32) BOTH(Int64) BOTH(UInt64) BOTH(String)
BOTH(Binary) BOTH(Clock) BOTH(IntervalDecimal) BOTH(IntervalFraction) BOTH(ShiftDecimal) BOTH(ShiftFraction)
BOTH(ContinuousStates)
ANSWERS(0, InstantiateModelExchange) ANSWERS(0, InstantiateScheduledExecution) ANSWERS(3, EnterEventMode)
ANSWERS(3, GetNumberOfVariableDependencies) ANSWERS(3, GetVariableDependencies) ANSWERS(3, GetFMUState)
ANSWERS(3, SetFMUState) ANSWERS(3, FreeFMUState) ANSWERS(3, SerializedFMUStateSize) ANSWERS(3, SerializeFMUState)
ANSWERS(3, DeserializeFMUState) ANSWERS(3, GetAdjointDerivative) ANSWERS(3, EnterConfigurationMode)
ANSWERS(3, ExitConfigurationMode) ANSWERS(3, EvaluateDiscreteStates) ANSWERS(3, UpdateDiscreteStates)
ANSWERS(3, EnterContinuousTimeMode) ANSWERS(3, CompletedIntegratorStep) ANSWERS(3, SetTime)
ANSWERS(3, GetContinuousStateDerivatives) ANSWERS(3, GetEventIndicators) ANSWERS(3, GetNominalsOfContinuousStates)
ANSWERS(3, GetNumberOfEventIndicators) ANSWERS(3, GetNumberOfContinuousStates) ANSWERS(3, EnterStepMode)
ANSWERS(3, GetOutputDerivatives) ANSWERS(3, ActivateModelPartition)
#else
#define ANSWERS(status, name) int fmi2##name(void) { return status; }
PORTS(fmi2, Real, Integer, int)
void *fmi2Instantiate(void) { return instantiate(); }
void fmi2FreeInstance(Module *module) { free(module); }
const char *fmi2GetVersion(void) { return "2.0"; }
const char *fmi2GetTypesPlatform(void) { return "default"; }

int fmi2DoStep(Module *module, double time, double step) {
    (void)time;
    return advance(module, step);
}

ANSWERS(0, SetupExperiment) ANSWERS(0, GetString) ANSWERS(0, SetString) ANSWERS(3, GetFMUstate) ANSWERS(3, SetFMUstate)
ANSWERS(3, FreeFMUstate) ANSWERS(3, SerializedFMUstateSize) ANSWERS(3, SerializeFMUstate) ANSWERS(3, DeSerializeFMUstate)
ANSWERS(3, SetRealInputDerivatives) ANSWERS(3, GetRealOutputDerivatives) ANSWERS(3, CancelStep) ANSWERS(3, GetStatus)
ANSWERS(3, GetRealStatus) ANSWERS(3, GetIntegerStatus) ANSWERS(3, GetBooleanStatus) ANSWERS(3, GetStringStatus)
#endif
ANSWERS(0, SetDebugLogging) ANSWERS(0, EnterInitializationMode) ANSWERS(0, ExitInitializationMode) ANSWERS(0, Terminate)
ANSWERS(3, Reset) ANSWERS(3, GetDirectionalDerivative)
