/* An FMI 3 FMU with one input clock, whose intervalVariability, or else a trait, is its instantiation token.
 * tests/cli/fmus/clocks.rs
 * describes it. A call that the standard forbids is an error, or aborts. */
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OK, ERROR = 3 };
enum Mode { INITIALIZATION, EVENT, RUNNING };
enum Reference { TIME, U, Y, SUM, COUNT, GAIN, INTERVAL, ARM, REALS, TICK = 10, EVERY_OTHER };
enum Qualifier { NOT_YET_KNOWN, UNCHANGED, CHANGED };

typedef struct {
    double real[REALS];
    enum Mode mode;
    enum Qualifier qualifier;
    bool is_active, has_started;
    char kind[16];
} Model;

static bool is(const Model *m, const char *kind) { return !strcmp(m->kind, kind); }

/* The archive has no resources, so there is no path to give. */
void *fmi3InstantiateModelExchange(const char *name, const char *token, const char *resources) {
    Model *m = resources ? NULL : calloc(1, sizeof *m);
    if (!m) return NULL;
    snprintf(m->kind, sizeof m->kind, "%s", token);
    m->real[GAIN] = 1, m->real[INTERVAL] = 0.25, m->qualifier = is(m, "countdown") ? NOT_YET_KNOWN : CHANGED;
    return m;
}

void *fmi3InstantiateCoSimulation(const char *name, const char *token, const char *resources) {
    return fmi3InstantiateModelExchange(name, token, resources);
}

void fmi3FreeInstance(Model *m) { free(m); }
int fmi3Terminate(Model *m) { return OK; }
int fmi3EnterInitializationMode(Model *m, bool has_tolerance, double tolerance, double start) { return m->real[TIME] = start, OK; }
int fmi3ExitInitializationMode(Model *m) { return m->mode = EVENT, OK; }
int fmi3EnterEventMode(Model *m) {
    if (is(m, "prompt") && !m->has_started) m->has_started = true, m->real[SUM] = 1 + m->real[TIME];
    return m->mode != RUNNING ? ERROR : (m->mode = EVENT, OK);
}

int fmi3EnterStepMode(Model *m) { return m->is_active ? ERROR : (m->mode = RUNNING, OK); }
int fmi3EnterContinuousTimeMode(Model *m) { return fmi3EnterStepMode(m); }
int fmi3SetTime(Model *m, double time) { return m->real[TIME] = time, OK; }

int fmi3GetFMUState(Model *m, Model **state) { return *(*state = malloc(sizeof *m)) = *m, OK; }
int fmi3SetFMUState(Model *m, Model *state) { return *m = *state, OK; }
int fmi3FreeFMUState(Model *m, Model **state) { return free(*state), OK; }

int fmi3DoStep(Model *m, double from, double length, bool is_final, bool *event, bool *ends, bool *early, double *reached) {
    *event = *ends = *early = false, *reached = m->real[TIME] = from + length;
    return OK;
}

static bool is_barred(const Model *m, unsigned reference) {
    return (reference == U || reference == Y || (reference == GAIN && is(m, "clocked_gain"))) && m->mode != INITIALIZATION && !m->is_active;
}

int fmi3SetFloat64(Model *m, const unsigned *references, size_t n, const double *values) {
    for (size_t i = 0; i < n; i++) {
        const bool is_new = m->real[references[i]] != values[i];
        if (is_barred(m, references[i])) return ERROR;
        if (is_new && references[i] == (is(m, "countdown") ? ARM : INTERVAL)) m->qualifier = CHANGED;
        m->real[references[i]] = values[i];
    }
    return OK;
}

int fmi3GetFloat64(Model *m, const unsigned *references, size_t n, double *values) {
    if (m->is_active && !is(m, "evaluated")) m->real[Y] = m->real[GAIN] * m->real[U];
    for (size_t i = 0; i < n; i++) {
        if (is_barred(m, references[i])) abort();
        values[i] = m->real[references[i]];
    }
    return OK;
}

int fmi3EvaluateDiscreteStates(Model *m) {
    return m->mode != EVENT || !is(m, "evaluated") ? ERROR : (m->real[Y] = m->real[GAIN] * m->real[U], OK);
}

int fmi3SetClock(Model *m, const unsigned *references, size_t n, const bool *values) {
    return m->mode != EVENT || m->is_active || references[0] != TICK ? ERROR : (m->is_active = values[0], OK);
}

int fmi3GetClock(Model *m, const unsigned *references, size_t n, bool *values) {
    values[0] = m->is_active && (int)m->real[COUNT] % 2;
    return m->mode == EVENT && references[0] == EVERY_OTHER ? OK : ERROR;
}

int fmi3GetShiftDecimal(Model *m, const unsigned *references, size_t n, double *shifts) {
    return shifts[0] = 0.125, is(m, "changing") || is(m, "countdown") ? ERROR : OK;
}

int fmi3GetIntervalDecimal(Model *m, const unsigned *references, size_t n, double *intervals, enum Qualifier *qualifiers) {
    intervals[0] = m->real[INTERVAL], qualifiers[0] = m->qualifier;
    if (m->qualifier == CHANGED) m->qualifier = UNCHANGED;
    return m->mode == RUNNING ? ERROR : OK;
}

int fmi3UpdateDiscreteStates(Model *m, bool *again, bool *ends, bool *nominals, bool *states, bool *has_next,
                             double *next) {
    *again = *ends = *nominals = *states = false;
    *has_next = is(m, "prompt") && !m->has_started, *next = 0;
    if (!m->is_active) return OK;
    m->is_active = false, m->real[SUM] += m->real[TIME], m->real[COUNT]++;
    if (is(m, "changing")) m->real[INTERVAL] *= 2, m->qualifier = CHANGED;
    if (is(m, "countdown")) m->qualifier = NOT_YET_KNOWN;
    return OK;
}
