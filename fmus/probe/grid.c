/* A Model Exchange FMU of any size, for FMI 2 and 3: a grid of cells that conduct heat, or of masses on springs.
 * benches/solvers.py and tests/cli/fmus/grid.rs describe it.
 *
 * The left edge is held at u, plus 1 while a thermostat is on, and the other edges at 0. The equations are linear in
 * w = x + cubic x^3, so that the solution is known. y is the w of the cell `watched`. */
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { OK, ERROR = 3 };
enum Reference { U, Y, EVALUATIONS, SLOPE_CALLS,
                 ROWS, COLUMNS, COUPLING, CUBIC, DAMPING, WATCHED, LOW, HIGH, SINGLE, SLOPE_GAIN, REALS };

typedef struct {
    double real[REALS], *x, *w;
    size_t cells, states;
    bool is_on;
} Model;

static double warmth(const Model *m, double x) { return x + m->real[CUBIC] * x * x * x; }
static double watched(const Model *m) { return m->x ? warmth(m, m->x[(size_t)m->real[WATCHED]]) : 0; }
static double margin(const Model *m) { return m->is_on ? m->real[HIGH] - watched(m) : watched(m) - m->real[LOW]; }

/* What flows into each cell from its neighbours. A single row has none above or below. */
static void spread(const Model *m, const double *w, double edge, double *flow) {
    size_t rows = m->real[ROWS], columns = m->real[COLUMNS], i = 0;
    for (size_t row = 0; row < rows; row++)
        for (size_t column = 0; column < columns; column++, i++) {
            double sum = (column ? w[i - 1] : edge) + (column + 1 < columns ? w[i + 1] : 0) - 2 * w[i];
            if (rows > 1) sum += (row ? w[i - columns] : 0) + (row + 1 < rows ? w[i + columns] : 0) - 2 * w[i];
            flow[i] = m->real[COUPLING] * sum;
        }
}

/* With damping, the cells are masses: their positions come first, and then their speeds. */
static int derivatives(Model *m, double *rates, size_t count) {
    double *x = m->x, *flow = rates + m->states - m->cells;
    m->real[EVALUATIONS]++;
    for (size_t i = 0; i < m->cells; i++) m->w[i] = m->real[SINGLE] ? (float)x[i] : warmth(m, x[i]);
    spread(m, m->w, m->real[U] + m->is_on, flow);
    if (m->real[DAMPING])
        for (size_t i = 0; i < m->cells; i++) rates[i] = x[m->cells + i], flow[i] -= m->real[DAMPING] * rates[i];
    else if (m->real[CUBIC])
        for (size_t i = 0; i < m->cells; i++) rates[i] /= 1 + 3 * m->real[CUBIC] * x[i] * x[i];
    return OK;
}

/* Right for linear conduction if slope_gain is 1, and refused if it is 0. */
static int slopes(Model *m, const unsigned *unknowns, size_t count, const unsigned *knowns,
                  const double *seed, double *result) {
    m->real[SLOPE_CALLS]++;
    for (size_t i = 0; i < count; i++)
        if (knowns[i] != REALS + 2 * i || unknowns[i] != knowns[i] + 1) abort();
    if (!m->real[SLOPE_GAIN]) return ERROR;
    spread(m, seed, 0, result);
    for (size_t i = 0; i < count; i++) result[i] *= m->real[SLOPE_GAIN];
    return OK;
}

static int start(Model *m) {
    m->cells = m->real[ROWS] * m->real[COLUMNS], m->states = m->real[DAMPING] ? 2 * m->cells : m->cells;
    m->x = calloc(m->states, sizeof *m->x), m->w = calloc(m->cells, sizeof *m->w), m->is_on = m->real[HIGH] != 0;
    return OK;
}

static int get(Model *m, const unsigned *references, size_t count, double *values) {
    m->real[Y] = watched(m);
    for (size_t i = 0; i < count; i++) values[i] = references[i] < REALS ? m->real[references[i]] : 0;
    return OK;
}

static int set(Model *m, const unsigned *references, size_t count, const double *values) {
    for (size_t i = 0; i < count; i++) m->real[references[i]] = values[i];
    return OK;
}

static int update(Model *m) { return m->is_on ^= m->real[HIGH] && margin(m) <= 0, OK; }

#define BOTH(result, name, arguments, ...) \
    result fmi2##name arguments __VA_ARGS__ result fmi3##name arguments __VA_ARGS__
#define IDLE(name) BOTH(int, name, (void), { return OK; })

BOTH(void, FreeInstance, (Model *m), { free(m->x), free(m->w), free(m); })
BOTH(int, ExitInitializationMode, (Model *m), { return start(m); })
BOTH(int, GetContinuousStates, (Model *m, double *x, size_t count), { return memcpy(x, m->x, count * sizeof *x), OK; })
BOTH(int, SetContinuousStates, (Model *m, const double *x, size_t count),
     { return memcpy(m->x, x, count * sizeof *x), OK; })
BOTH(int, GetNominalsOfContinuousStates, (Model *m, double *x, size_t count),
     { while (count--) x[count] = 1; return OK; })
BOTH(int, GetEventIndicators, (Model *m, double *z, size_t count), { if (count) *z = margin(m); return OK; })
IDLE(SetDebugLogging) IDLE(SetupExperiment) IDLE(EnterInitializationMode) IDLE(Terminate) IDLE(Reset) IDLE(SetTime)
IDLE(EnterEventMode) IDLE(EnterContinuousTimeMode) IDLE(CompletedIntegratorStep)
/* FMPy wants these to exist. */
IDLE(GetFMUstate) IDLE(SetFMUstate) IDLE(FreeFMUstate) IDLE(SerializedFMUstateSize) IDLE(SerializeFMUstate)
IDLE(DeSerializeFMUstate) IDLE(GetInteger) IDLE(GetBoolean) IDLE(GetString) IDLE(SetInteger)
IDLE(SetBoolean) IDLE(SetString)

const char *fmi2GetTypesPlatform(void) { return "default"; }
const char *fmi2GetVersion(void) { return "2.0"; }
void *fmi2Instantiate(void) { return calloc(1, sizeof(Model)); }
int fmi2GetReal(Model *m, const unsigned *references, size_t count, double *values) {
    return get(m, references, count, values);
}
int fmi2SetReal(Model *m, const unsigned *references, size_t count, const double *values) {
    return set(m, references, count, values);
}
int fmi2GetDerivatives(Model *m, double *rates, size_t count) { return derivatives(m, rates, count); }
int fmi2NewDiscreteStates(Model *m, int *flags) { return memset(flags, 0, 5 * sizeof *flags), update(m); }
int fmi2GetDirectionalDerivative(Model *m, const unsigned *unknowns, size_t count, const unsigned *knowns,
                                 size_t known_count, const double *seed, double *result) {
    return count == known_count ? slopes(m, unknowns, count, knowns, seed, result) : ERROR;
}

void *fmi3InstantiateModelExchange(void) { return calloc(1, sizeof(Model)); }
int fmi3GetFloat64(Model *m, const unsigned *references, size_t count, double *values) {
    return get(m, references, count, values);
}
int fmi3SetFloat64(Model *m, const unsigned *references, size_t count, const double *values) {
    return set(m, references, count, values);
}
int fmi3GetContinuousStateDerivatives(Model *m, double *rates, size_t count) { return derivatives(m, rates, count); }
int fmi3UpdateDiscreteStates(Model *m) { return update(m); }
int fmi3GetDirectionalDerivative(Model *m, const unsigned *unknowns, size_t count, const unsigned *knowns,
                                 size_t known_count, const double *seed, size_t seeds, double *result,
                                 size_t results) {
    return count == known_count && seeds == count && results == count
        ? slopes(m, unknowns, count, knowns, seed, result) : ERROR;
}
