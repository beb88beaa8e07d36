/* The test probe's FMI 2.0 and 3.0 functions. Its behaviour is in model.h. */
#include "model.h"

typedef struct {
    void (*logger)(void *, const char *, int, const char *, const char *, ...);
    void *allocate, *release, *step_finished, *environment;
} Callbacks;

typedef struct { int again, terminate, nominals_changed, states_changed, has_next; double next; } EventInfo;

/* The functions whose signatures are the same in both versions. */
#define BOTH(two, three, arguments, result) \
    int fmi2##two arguments { return result; } \
    int fmi3##three arguments { return result; }

BOTH(ExitInitializationMode, ExitInitializationMode, (Probe *p), exit_initialization(p))
BOTH(Terminate, Terminate, (Probe *p), terminate(p))
BOTH(Reset, Reset, (Probe *p), (p->mode = INSTANTIATED, OK)) /* Incomplete, as in many real FMUs. */
BOTH(GetFMUstate, GetFMUState, (Probe *p, State **state), save_state(p, state))
BOTH(SetFMUstate, SetFMUState, (Probe *p, State *state), restore_state(p, state))
BOTH(FreeFMUstate, FreeFMUState, (Probe *p, State **state), free_state(p, state))
BOTH(SerializedFMUstateSize, SerializedFMUStateSize, (Probe *p, State *state, size_t *n), (*n = sizeof(State) + 64, OK))
BOTH(SerializeFMUstate, SerializeFMUState, (Probe *p, State *state, char *bytes, size_t n), serialise(p, state, bytes, n))
BOTH(DeSerializeFMUstate, DeserializeFMUState, (Probe *p, char *bytes, size_t n, State **state), deserialise(p, bytes, state))
BOTH(EnterEventMode, EnterEventMode, (Probe *p), change_mode(p, RUNNING, EVENT))
BOTH(EnterContinuousTimeMode, EnterContinuousTimeMode, (Probe *p), change_mode(p, EVENT, RUNNING))
BOTH(SetTime, SetTime, (Probe *p, double time), (p->now.real[TIME] = time, OK))
BOTH(SetContinuousStates, SetContinuousStates, (Probe *p, double *x, size_t n), access_vector(p, STATE, x, n, true))
BOTH(GetContinuousStates, GetContinuousStates, (Probe *p, double *x, size_t n), access_vector(p, STATE, x, n, false))
BOTH(GetDerivatives, GetContinuousStateDerivatives, (Probe *p, double *x, size_t n), access_vector(p, RATE, x, n, false))
BOTH(GetEventIndicators, GetEventIndicators, (Probe *p, double *x, size_t n), access_vector(p, INDICATOR, x, n, false))

#define ACCESS(version, type, size) \
    int version##Get##type(Probe *p, const unsigned *r, size_t n, void *v) { return access_typed(p, r, n, v, size, false); } \
    int version##Set##type(Probe *p, const unsigned *r, size_t n, void *v) { return access_typed(p, r, n, v, size, true); }

ACCESS(fmi2, Integer, 4) ACCESS(fmi2, Boolean, 4) ACCESS(fmi2, String, 0)
ACCESS(fmi3, Float32, 4) ACCESS(fmi3, Boolean, 1) ACCESS(fmi3, String, 0)
ACCESS(fmi3, Int8, 1) ACCESS(fmi3, Int16, 2) ACCESS(fmi3, Int32, 4) ACCESS(fmi3, Int64, 8)
ACCESS(fmi3, UInt8, 1) ACCESS(fmi3, UInt16, 2) ACCESS(fmi3, UInt32, 4) ACCESS(fmi3, UInt64, 8)

/* FMI 2 */

void *fmi2Instantiate(const char *name, int type, const char *guid, const char *uri, const Callbacks *callbacks,
                      int visible, int logs) {
    char path[2048], *to = path;
    unsigned byte;
    if (strcmp(guid, "{probe}") || strncmp(uri, "file:///", 8) || strchr(uri, ' ')) return NULL;
    for (uri += 7; *uri; uri++) *to++ = *uri == '%' && sscanf(uri + 1, "%2x", &byte) ? (uri += 2, (char)byte) : *uri;
    strcpy(to, "/");
    Probe *p = create(name, path, false, type == 0);
    /* Keeps the pointer and not a copy, as Dymola's FMUs do. */
    if (p) p->log2 = &callbacks->logger, p->environment = callbacks->environment, set_logging(p, logs, 0, NULL);
    return p;
}

void fmi2FreeInstance(Probe *p) { destroy(p); }
int fmi2SetupExperiment(Probe *p, int has_tolerance, double tolerance, double start, int has_stop, double stop) {
    return set_up(p, start, has_stop, stop);
}
int fmi2SetDebugLogging(Probe *p, int on, size_t n, const char *const *names) { return set_logging(p, on, n, names); }
int fmi2EnterInitializationMode(Probe *p) { return enter_initialization(p, p->now.real[TIME]); }
int fmi2GetReal(Probe *p, const unsigned *r, size_t n, double *v) { return access_reals(p, r, n, v, n, false); }
int fmi2SetReal(Probe *p, const unsigned *r, size_t n, double *v) { return access_reals(p, r, n, v, n, true); }
/* For an integrator with one input. */
int fmi2SetRealInputDerivatives(Probe *p, const unsigned *r, size_t n, const int *orders, const double *v) {
    if (n != 1 || r[0] != 0 || orders[0] != 1 || !p->was_set) return refuse(p, "slope that fits no input at time");
    return p->now.slope = v[0], OK;
}
int fmi2GetBooleanStatus(Probe *p, int kind, int *value) { return *value = ends(p), OK; }
int fmi2GetRealStatus(Probe *p, int kind, double *value) { return *value = p->now.real[TIME], OK; }

int fmi2DoStep(Probe *p, double from, double length) {
    double reached;
    bool has_event;
    const int status = do_step(p, from, length, &reached, &has_event);
    return status == OK && ends(p) ? DISCARD : status;
}

int fmi2NewDiscreteStates(Probe *p, EventInfo *info) {
    bool again = false, has_next = false;
    const int status = update_discrete(p, &again, &has_next, &info->next);
    info->again = again, info->has_next = has_next, info->states_changed = 1, info->terminate = 0;
    return status;
}

int fmi2CompletedIntegratorStep(Probe *p, int is_final, int *has_event, int *terminates) {
    bool event = false, end = false;
    const int status = complete_step(p, &event, &end);
    *has_event = event, *terminates = end;
    return status;
}

/* FMI 3 */

static Probe *create3(const char *name, const char *token, const char *path, bool exchange, bool logs, void *environment,
                      void *log) {
    Probe *p = strcmp(token, "{probe}") ? NULL : create(name, path, true, exchange);
    if (p) p->environment = environment, p->log3 = log, set_logging(p, logs, 0, NULL);
    return p;
}

void *fmi3InstantiateModelExchange(const char *name, const char *token, const char *path, bool visible, bool logs,
                                   void *environment, void *log) {
    return create3(name, token, path, true, logs, environment, log);
}

void *fmi3InstantiateCoSimulation(const char *name, const char *token, const char *path, bool visible, bool logs,
                                  bool event_mode, bool early_return, const unsigned *required, size_t count,
                                  void *environment, void *log) {
    Probe *p = create3(name, token, path, false, logs, environment, log);
    if (!p || event_mode != !!setting(p, "event_mode")) return NULL;
    p->event_mode = event_mode, p->early_return = early_return && setting(p, "early_return");
    return p;
}

void fmi3FreeInstance(Probe *p) { destroy(p); }
int fmi3EnterConfigurationMode(Probe *p) { return change_mode(p, INSTANTIATED, CONFIGURATION); }
int fmi3ExitConfigurationMode(Probe *p) { return change_mode(p, CONFIGURATION, INSTANTIATED); }
int fmi3EnterInitializationMode(Probe *p, bool has_tolerance, double tolerance, double start, bool has_stop, double stop) {
    return set_up(p, start, has_stop, stop), enter_initialization(p, start);
}
int fmi3SetDebugLogging(Probe *p, bool on, size_t n, const char *const *names) { return set_logging(p, on, n, names); }
int fmi3EnterStepMode(Probe *p) { return p->was_set = false, change_mode(p, EVENT, RUNNING); }
int fmi3GetFloat64(Probe *p, const unsigned *r, size_t n, double *v, size_t total) { return access_reals(p, r, n, v, total, false); }
int fmi3SetFloat64(Probe *p, const unsigned *r, size_t n, double *v, size_t total) { return access_reals(p, r, n, v, total, true); }
int fmi3CompletedIntegratorStep(Probe *p, bool is_final, bool *has_event, bool *terminates) { return complete_step(p, has_event, terminates); }

int fmi3GetBinary(Probe *p, const unsigned *r, size_t n, size_t *sizes, const void **values) {
    const int status = before_get(p);
    for (size_t i = 0; i < n; i++) sizes[i] = slot(p, r[i])->size, values[i] = slot(p, r[i])->bytes;
    return status;
}

int fmi3SetBinary(Probe *p, const unsigned *r, size_t n, const size_t *sizes, const void **values) {
    for (size_t i = 0; i < n; i++) memcpy(slot(p, r[i])->bytes, values[i], slot(p, r[i])->size = sizes[i] % 64);
    return before_set(p, r[0]);
}

int fmi3DoStep(Probe *p, double from, double length, bool is_final, bool *has_event, bool *terminates, bool *early,
               double *reached) {
    const int status = do_step(p, from, length, reached, has_event);
    *terminates = ends(p), *early = p->early_return && *reached < from + length;
    return status;
}

int fmi3UpdateDiscreteStates(Probe *p, bool *again, bool *terminates, bool *nominals_changed, bool *states_changed,
                             bool *has_next, double *next) {
    *terminates = *nominals_changed = false, *states_changed = true;
    return update_discrete(p, again, has_next, next);
}
