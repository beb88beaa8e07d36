/* FMI 2's types and functions, for sources that leave the standard's headers to the importer. No name has a prefix. */
#ifndef ADIOSS_FMI2_H
#define ADIOSS_FMI2_H
#include <stddef.h>
#include <stdlib.h>
#ifdef __cplusplus
extern "C" {
#endif

#define fmi2Version "2.0"
#define fmi2TypesPlatform "default"
#define fmi2True 1
#define fmi2False 0
#define fmi2FullName(name) name
#ifndef FMI2_Export
#ifdef _WIN32
#define FMI2_Export __declspec(dllexport)
#else
#define FMI2_Export __attribute__((visibility("default")))
#endif
#endif

typedef void *fmi2Component, *fmi2ComponentEnvironment, *fmi2FMUstate;
typedef unsigned fmi2ValueReference;
typedef double fmi2Real;
typedef int fmi2Integer, fmi2Boolean;
typedef char fmi2Char, fmi2Byte;
typedef const char *fmi2String;
typedef enum { fmi2OK, fmi2Warning, fmi2Discard, fmi2Error, fmi2Fatal, fmi2Pending } fmi2Status;
typedef enum { fmi2ModelExchange, fmi2CoSimulation } fmi2Type;
typedef enum { fmi2DoStepStatus, fmi2PendingStatus, fmi2LastSuccessfulTime, fmi2Terminated } fmi2StatusKind;
typedef void (*fmi2CallbackLogger)(void *, fmi2String, fmi2Status, fmi2String, fmi2String, ...);
typedef void *(*fmi2CallbackAllocateMemory)(size_t, size_t);
typedef void (*fmi2CallbackFreeMemory)(void *);
typedef void (*fmi2StepFinished)(void *, fmi2Status);
typedef struct {
    fmi2CallbackLogger logger;
    fmi2CallbackAllocateMemory allocateMemory;
    fmi2CallbackFreeMemory freeMemory;
    fmi2StepFinished stepFinished;
    void *componentEnvironment;
} fmi2CallbackFunctions;
typedef struct {
    int newDiscreteStatesNeeded, terminateSimulation, nominalsOfContinuousStatesChanged;
    int valuesOfContinuousStatesChanged, nextEventTimeDefined;
    double nextEventTime;
} fmi2EventInfo;

#define ADIOSS_FUNCTION2(result, name, ...) \
    typedef result fmi2##name##TYPE(__VA_ARGS__); \
    FMI2_Export fmi2##name##TYPE fmi2##name;
#define ADIOSS_CALL2(name, ...) ADIOSS_FUNCTION2(fmi2Status, name, __VA_ARGS__)
#define ADIOSS_ACCESS2(type) \
    ADIOSS_CALL2(Get##type, void *, const unsigned *, size_t, fmi2##type *) \
    ADIOSS_CALL2(Set##type, void *, const unsigned *, size_t, const fmi2##type *) \
    ADIOSS_CALL2(Get##type##Status, void *, fmi2StatusKind, fmi2##type *)

ADIOSS_FUNCTION2(const char *, GetTypesPlatform, void)
ADIOSS_FUNCTION2(const char *, GetVersion, void)
ADIOSS_FUNCTION2(void *, Instantiate, fmi2String, fmi2Type, fmi2String, fmi2String, const fmi2CallbackFunctions *, int, int)
ADIOSS_FUNCTION2(void, FreeInstance, void *)
ADIOSS_CALL2(SetDebugLogging, void *, int, size_t, const fmi2String *)
ADIOSS_CALL2(SetupExperiment, void *, int, double, double, int, double)
ADIOSS_CALL2(EnterInitializationMode, void *)
ADIOSS_CALL2(ExitInitializationMode, void *)
ADIOSS_CALL2(Terminate, void *)
ADIOSS_CALL2(Reset, void *)
ADIOSS_ACCESS2(Real)
ADIOSS_ACCESS2(Integer)
ADIOSS_ACCESS2(Boolean)
ADIOSS_ACCESS2(String)
ADIOSS_CALL2(GetFMUstate, void *, void **)
ADIOSS_CALL2(SetFMUstate, void *, void *)
ADIOSS_CALL2(FreeFMUstate, void *, void **)
ADIOSS_CALL2(SerializedFMUstateSize, void *, void *, size_t *)
ADIOSS_CALL2(SerializeFMUstate, void *, void *, char *, size_t)
ADIOSS_CALL2(DeSerializeFMUstate, void *, const char *, size_t, void **)
ADIOSS_CALL2(GetDirectionalDerivative, void *, const unsigned *, size_t, const unsigned *, size_t, const double *, double *)
ADIOSS_CALL2(EnterEventMode, void *)
ADIOSS_CALL2(NewDiscreteStates, void *, fmi2EventInfo *)
ADIOSS_CALL2(EnterContinuousTimeMode, void *)
ADIOSS_CALL2(CompletedIntegratorStep, void *, int, int *, int *)
ADIOSS_CALL2(SetTime, void *, double)
ADIOSS_CALL2(SetContinuousStates, void *, const double *, size_t)
ADIOSS_CALL2(GetDerivatives, void *, double *, size_t)
ADIOSS_CALL2(GetEventIndicators, void *, double *, size_t)
ADIOSS_CALL2(GetContinuousStates, void *, double *, size_t)
ADIOSS_CALL2(GetNominalsOfContinuousStates, void *, double *, size_t)
ADIOSS_CALL2(SetRealInputDerivatives, void *, const unsigned *, size_t, const int *, const double *)
ADIOSS_CALL2(GetRealOutputDerivatives, void *, const unsigned *, size_t, const int *, double *)
ADIOSS_CALL2(DoStep, void *, double, double, int)
ADIOSS_CALL2(CancelStep, void *)
ADIOSS_CALL2(GetStatus, void *, fmi2StatusKind, fmi2Status *)

#ifdef __cplusplus
}
#endif
#endif
