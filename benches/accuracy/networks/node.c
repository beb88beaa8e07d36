/* The node of network.rs and parts.rs as an FMI 2 Co-Simulation FMU. Every variable is a real, at its value reference. */
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifdef _WIN32
#define EXPORT __declspec(dllexport)
#else
#define EXPORT
#endif

enum { U0, U1, U2, F0, F1, F2, Y, FLAG_OUT, W0, W1, W2, BIAS, RATE, GAIN, CROSS, OFFSET, SCALE, KNEE, SLOPE, ONSET, LATE,
       DELAY, RIPPLE, RAMP, UNRAMP, NOISE, NOISE_FROM, FLAG, ALL, ANY, EXPECTS, PART, LOW, HIGH, QUANTUM, PERIOD,
       SOLVER_ERROR, HISS, SEED, DRIFT, BUILD, ZERO, ZERO0, ZERO1, ZERO2, SINGLE, COUNT };
enum { LAG = 1, RELAY, CONTROLLER, VALVE, GEARBOX, COUNTER, OSCILLATOR, SELECTOR, PUMP, LIMITER, ROOT, CHILLER, SUM };
enum { OK = 0, ERROR = 3 };

typedef struct {
    double v[COUNT], state, second, third;
    uint64_t row, random;
} Node;

/* SplitMix64, between -1 and 1. */
static double scramble(uint64_t first, double second) {
    uint64_t z = first + (uint64_t)second * 0x9e3779b97f4a7c15u;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9u;
    z = (z ^ z >> 27) * 0x94d049bb133111ebu;
    return (double)((z ^ z >> 31) >> 11) / (double)(UINT64_C(1) << 52) - 1;
}

static double limited(const double *v, double value) { return v[HIGH] > v[LOW] ? fmin(fmax(value, v[LOW]), v[HIGH]) : value; }

/* SKEW is the share by which this binary gets a constant wrong. */
static double step_part(Node *node, double step) {
    double *v = node->v, skew = 1 + v[DRIFT] + SKEW;
    double u0 = v[U0] - v[ZERO0], u1 = v[U1] - v[ZERO1], u2 = v[U2] - v[ZERO2];
    double x = v[GAIN] * (skew * v[W0] * u0 + v[W1] * u1 + v[W2] * u2 + v[BIAS]);
    uint64_t row = node->row++, bits;
    if (row == 0) node->state = v[OFFSET];
    switch ((int)v[PART]) {
    case LAG:
        node->state += v[RATE] * step * (limited(v, x) - node->state);
        memcpy(&bits, &node->state, sizeof bits);
        node->state *= 1 + v[SOLVER_ERROR] * scramble(bits, 1);
        x = node->state + v[HISS] * scramble(row, v[SEED]);
        return v[QUANTUM] > 0 ? round(x / v[QUANTUM]) * v[QUANTUM] : x;
    case RELAY:
        node->state = x > v[HIGH] ? 1 : x < v[LOW] ? 0 : node->state;
        break;
    case CONTROLLER:
        if (row % (uint64_t)v[PERIOD]) break;
        node->second = limited(v, node->second + v[RATE] * v[PERIOD] * step * x);
        node->state = node->third;
        node->third = limited(v, x + node->second);
        break;
    case VALVE:
        if (fabs(x - node->state) > v[QUANTUM]) node->state = x;
        break;
    case GEARBOX:
        node->second += (skew * u1 > v[HIGH] * (node->second + 1)) - (skew * u1 < v[HIGH] * node->second - v[LOW]);
        node->state = x / (1 + 0.3 * node->second);
        break;
    case COUNTER:
        node->state += (x > v[HIGH]) * (1 - node->second);
        node->second = x > v[HIGH];
        break;
    case SELECTOR:
        node->state = x > v[HIGH] ? 0.75 : x < v[LOW] ? 0.25 : node->state;
        break;
    case PUMP:
        node->state = u1 == 0.75 ? x : 0.2 * x;
        break;
    case LIMITER:
        node->state = limited(v, x);
        break;
    case ROOT:
        node->state = limited(v, u0) == u0 ? sqrt(x) : NAN;
        break;
    case CHILLER:
        node->second += step * (skew * x - 2 * node->state - v[RATE] * node->second);
        node->state = node->second > v[HIGH] ? 1 : node->second < v[LOW] ? 0 : node->state;
        break;
    case SUM:
        node->state += step * x;
        break;
    case OSCILLATOR:
        for (int i = 0; i < 4; i++) {
            double a = node->state, b = node->second, c = node->third;
            node->state = a + 0.01 * (10 * (b - a));
            node->second = b + 0.01 * (a * (26 + x - c) - b);
            node->third = c + 0.01 * (a * b - 2.5 * c);
        }
    }
    return node->state;
}

EXPORT void *fmi2Instantiate(const char *name, int type, const char *guid, const char *resources, const void *callbacks,
                             int visible, int logging) {
    Node *node = calloc(1, sizeof *node);
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    if (node) node->random = (uint64_t)now.tv_sec * 1000000000u + (uint64_t)now.tv_nsec;
    return node;
}

EXPORT int fmi2SetReal(Node *node, const unsigned *references, size_t count, const double *values) {
    for (size_t i = 0; i < count; i++) node->v[references[i]] = values[i];
    return OK;
}

EXPORT int fmi2GetReal(Node *node, const unsigned *references, size_t count, double *values) {
    double *v = node->v;
    if (node->row == 0) v[Y] = v[SCALE] * v[OFFSET] + v[ZERO];
    v[FLAG_OUT] = v[FLAG];
    for (size_t i = 0; i < count; i++) values[i] = v[references[i]];
    return OK;
}

EXPORT int fmi2DoStep(Node *node, double from, double step, int final) {
    double *v = node->v, time = from + step / 2, before = node->state;
    if (v[PART] > 0) {
        v[Y] = step_part(node, step) + v[ZERO];
        if (v[SINGLE] > 0) v[Y] = (float)v[Y];
        return OK;
    }
    if (v[EXPECTS] > 0 && v[F0] != v[EXPECTS]) return ERROR;
    double sum = v[W0] * v[U0] + v[W1] * v[U1] + v[W2] * v[U2] + v[BIAS] - v[UNRAMP] * (double)node->row;
    double soft = sum / (1 + 0.5 * fabs(sum));
    double gain = time >= v[ONSET] ? v[GAIN] * (1 + v[LATE]) : v[GAIN];
    double flagged = v[ALL] * v[F0] * v[F1] * v[F2] + v[ANY] * fmax(fmax(v[F0], v[F1]), v[F2]);
    double noise = time >= v[NOISE_FROM] ? v[NOISE] * scramble(node->random, (double)node->row) : 0;
    double target = gain * soft + v[CROSS] * soft * soft + v[SLOPE] * fmax(soft - v[KNEE], 0) + flagged + noise;
    node->state += v[RATE] * step * (target - before);
    double ripple = node->row++ % 2 ? -v[RIPPLE] : v[RIPPLE];
    v[Y] = v[SCALE] * (node->state + v[DELAY] * (before - node->state) + v[OFFSET] + ripple + v[RAMP] * (double)node->row);
    return OK;
}

EXPORT void fmi2FreeInstance(Node *node) { free(node); }
EXPORT int fmi2SetupExperiment(Node *node, int has_tolerance, double tolerance, double start, int has_stop, double stop) { return OK; }
EXPORT int fmi2EnterInitializationMode(Node *node) { return OK; }
EXPORT int fmi2ExitInitializationMode(Node *node) { return OK; }
EXPORT int fmi2Terminate(Node *node) { return OK; }
