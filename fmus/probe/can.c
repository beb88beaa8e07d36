/* A CAN node or a CAN bus for two nodes, by FMI-LS-BUS. The instantiation token says which. tests/cli/fmus/bus.rs
 * describes both. A call that the standards forbid is an error.
 *
 * A node sends a frame with its `id` and a counter at `offset + k * cycle`, and by chance up to `jitter` later.
 * It counts the frames that it gets, and adds up their times.
 * The bus passes on the waiting frame with the lowest id, which takes `duration`, and confirms it. */
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

enum { OK, ERROR = 3 };
enum Real { TIME, CYCLE, OFFSET, ID, DURATION, RECEIVED, TIMES, CONFIRMED, JITTER, REALS };
/* The references of terminal n are these plus 10 * n, from n = 1. */
enum Member { RX_DATA, TX_DATA, RX_CLOCK, TX_CLOCK };
enum Qualifier { NOT_YET_KNOWN, UNCHANGED, CHANGED };
enum { TRANSMIT = 0x10, CONFIRM = 0x20, FRAME_SIZE = 17, CONFIRM_SIZE = 12, QUEUE = 64 };

typedef struct { uint32_t operation, length, id; uint8_t extended, remote; uint16_t size; uint8_t data; } Frame;
typedef struct { Frame rx, tx; bool rx_active, tx_active, has_rx; enum Qualifier qualifier; } Terminal;

typedef struct {
    double real[REALS], interval;
    bool is_bus, in_event;
    int sent, waiting, origins[QUEUE];
    Frame queue[QUEUE];
    Terminal terminals[2];
} Model;

static Terminal *terminal(Model *m, unsigned reference) { return &m->terminals[reference / 10 - 1]; }

static void announce(Model *m, double interval) {
    m->interval = interval, m->terminals[0].qualifier = m->terminals[1].qualifier = CHANGED;
}

static void prepare_frame(Model *m) {
    m->terminals[0].tx = (Frame){TRANSMIT, FRAME_SIZE, m->real[ID], 0, 0, 1, m->sent};
    struct timeval now;
    gettimeofday(&now, NULL);
    announce(m, (m->sent++ ? m->real[CYCLE] : m->real[OFFSET]) + m->real[JITTER] * now.tv_usec * 1e-6);
}

static void start_transmission(Model *m) {
    int first = 0;
    for (int i = 1; i < m->waiting; i++) if (m->queue[i].id < m->queue[first].id) first = i;
    m->terminals[1 - m->origins[first]].tx = m->queue[first];
    m->terminals[m->origins[first]].tx = (Frame){CONFIRM, CONFIRM_SIZE, m->queue[first].id};
    for (m->waiting--; first < m->waiting; first++) m->queue[first] = m->queue[first + 1], m->origins[first] = m->origins[first + 1];
    announce(m, m->real[DURATION]);
}

void *fmi3InstantiateCoSimulation(const char *name, const char *token) {
    Model *m = calloc(1, sizeof *m);
    m->is_bus = !strcmp(token, "bus"), m->real[CYCLE] = 0.25, m->real[ID] = 1, m->real[DURATION] = 0.03125;
    return m;
}

void fmi3FreeInstance(Model *m) { free(m); }
int fmi3Terminate(Model *m) { return OK; }
int fmi3EnterInitializationMode(Model *m) { return OK; }
int fmi3ExitInitializationMode(Model *m) {
    if (!m->is_bus) prepare_frame(m);
    return m->in_event = true, OK;
}

int fmi3EnterEventMode(Model *m) { return m->in_event ? ERROR : (m->in_event = true, OK); }
int fmi3EnterStepMode(Model *m) { return m->in_event = false, OK; }
int fmi3GetFMUState(Model *m, Model **state) { return *(*state = malloc(sizeof *m)) = *m, OK; }
int fmi3SetFMUState(Model *m, Model *state) { return *m = *state, OK; }
int fmi3FreeFMUState(Model *m, Model **state) { return free(*state), OK; }

int fmi3DoStep(Model *m, double from, double length, bool is_final, bool *event, bool *ends, bool *early, double *reached) {
    if (m->in_event || length <= 0 || from - m->real[TIME] > 1e-12 || m->real[TIME] - from > 1e-12) return ERROR;
    *event = *ends = *early = false, *reached = m->real[TIME] = from + length;
    return OK;
}

int fmi3SetFloat64(Model *m, const unsigned *references, size_t n, const double *values) {
    while (n--) m->real[references[n]] = values[n];
    return OK;
}

int fmi3GetFloat64(Model *m, const unsigned *references, size_t n, double *values) {
    while (n--) values[n] = m->real[references[n]];
    return OK;
}

int fmi3SetClock(Model *m, const unsigned *references, size_t n, const bool *values) {
    while (n--) {
        Terminal *t = terminal(m, references[n]);
        *(references[n] % 10 == RX_CLOCK ? &t->rx_active : &t->tx_active) = values[n];
    }
    return m->in_event ? OK : ERROR;
}

int fmi3SetBinary(Model *m, const unsigned *references, size_t n, const size_t *sizes, const void **values) {
    while (n--) {
        Terminal *t = terminal(m, references[n]);
        if (!t->rx_active || sizes[n] > sizeof t->rx) return ERROR;
        memcpy(&t->rx, values[n], sizes[n]), t->has_rx = sizes[n];
    }
    return OK;
}

int fmi3GetBinary(Model *m, const unsigned *references, size_t n, size_t *sizes, const void **values) {
    while (n--) {
        Terminal *t = terminal(m, references[n]);
        if (!t->tx_active) return ERROR;
        values[n] = &t->tx, sizes[n] = t->tx.length;
    }
    return OK;
}

int fmi3GetIntervalDecimal(Model *m, const unsigned *references, size_t n, double *intervals, enum Qualifier *qualifiers) {
    Terminal *t = terminal(m, references[0]);
    if ((qualifiers[0] = t->qualifier) == CHANGED) intervals[0] = m->interval, t->qualifier = UNCHANGED;
    return OK;
}

int fmi3UpdateDiscreteStates(Model *m, bool *again, bool *ends, bool *nominals, bool *states, bool *has_next) {
    *again = *ends = *nominals = *states = *has_next = false;
    for (int i = 0; i < 2; i++) {
        Terminal *t = &m->terminals[i];
        if (t->tx_active && !m->is_bus) prepare_frame(m);
        else if (t->tx_active) t->qualifier = NOT_YET_KNOWN;
        if (t->has_rx && m->is_bus && m->waiting == QUEUE) return ERROR;
        if (t->has_rx && m->is_bus) m->queue[m->waiting] = t->rx, m->origins[m->waiting++] = i;
        else if (t->has_rx && t->rx.operation == CONFIRM) m->real[CONFIRMED]++;
        else if (t->has_rx) m->real[RECEIVED]++, m->real[TIMES] += m->real[TIME];
        t->rx_active = t->tx_active = t->has_rx = false;
    }
    if (m->waiting && m->terminals[0].qualifier == NOT_YET_KNOWN) start_transmission(m);
    return OK;
}
