/* FMI 1 Co-Simulation: a tank whose level rises by gain * inflow while its valve is open. It refuses calls out of order. */
#include <stddef.h>
#include <string.h>

enum { OK, ERROR = 3 };
enum { INFLOW, LEVEL, GAIN, START, STOP, REALS };
enum { OPEN, FULL, FLAGS };

typedef struct {
    void (*logger)(void *, const char *, int, const char *, const char *, ...);
    void *(*allocate)(size_t, size_t);
    void (*release)(void *);
    void (*finished)(void *, int);
} Callbacks;

typedef struct {
    Callbacks callbacks;
    const char *name;
    double reals[REALS], time;
    char flags[FLAGS], is_initialised;
    int mode;
} Tank;

void *tank_fmiInstantiateSlave(const char *name, const char *guid, const char *location, const char *mime, double timeout,
                               char visible, char interactive, Callbacks callbacks, char logging) {
    if (strcmp(guid, "{tank}") || strncmp(location, "file:///", 8) || strstr(location, "/resources")) return NULL;
    if (strcmp(mime, "application/x-fmu-sharedlibrary") || callbacks.finished) return NULL;
    Tank *tank = callbacks.allocate(1, sizeof *tank);
    tank->callbacks = callbacks, tank->name = name;
    tank->reals[GAIN] = tank->flags[OPEN] = tank->mode = 1;
    return tank;
}

int tank_fmiInitializeSlave(Tank *tank, double start, char has_stop, double stop) {
    if (tank->is_initialised++ || !has_stop) return ERROR;
    tank->time = start, tank->reals[STOP] = stop, tank->reals[LEVEL] = tank->reals[START];
    return OK;
}

int tank_fmiDoStep(Tank *tank, double time, double step, char is_new) {
    if (!tank->is_initialised || !is_new || time != tank->time) return ERROR;
    tank->reals[LEVEL] += tank->flags[OPEN] * tank->reals[GAIN] * tank->reals[INFLOW] * step;
    tank->flags[FULL] = tank->reals[LEVEL] >= 3, tank->time += step;
    if (tank->reals[LEVEL] < 100) return OK;
    tank->callbacks.logger(tank, tank->name, ERROR, "error", "#r1# overflows at %g s", tank->time);
    return ERROR;
}

#define GETTER(name, type, value) \
    int tank_fmiGet##name(Tank *tank, const unsigned *references, size_t count, type *values) { \
        for (size_t i = 0; i < count; i++) values[i] = value; \
        return tank->is_initialised ? OK : ERROR; \
    }
GETTER(Real, double, tank->reals[references[i]])
GETTER(Integer, int, tank->mode)
GETTER(Boolean, char, tank->flags[references[i]])
GETTER(String, const char *, tank->flags[FULL] ? "full" : "filling")

#define SETTER(name, type, place, is_input) \
    int tank_fmiSet##name(Tank *tank, const unsigned *references, size_t count, const type *values) { \
        for (size_t i = 0; i < count; i++) { \
            if (tank->is_initialised && !(is_input)) return ERROR; \
            place = values[i]; \
        } \
        return OK; \
    }
SETTER(Real, double, tank->reals[references[i]], references[i] == INFLOW)
SETTER(Integer, int, tank->mode, 0)
SETTER(Boolean, char, tank->flags[references[i]], references[i] == OPEN)

int tank_fmiTerminateSlave(Tank *tank) { return tank->is_initialised ? OK : ERROR; }
void tank_fmiFreeSlaveInstance(Tank *tank) { tank->callbacks.release(tank); }
