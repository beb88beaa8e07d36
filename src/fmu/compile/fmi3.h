/* FMI 3's types and functions, for sources that leave the standard's headers to the importer. No name has a prefix. */
#ifndef ADIOSS_FMI3_H
#define ADIOSS_FMI3_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#ifdef __cplusplus
extern "C" {
#endif

#define fmi3Version "3.0"
#define fmi3True true
#define fmi3False false
#define fmi3ClockActive true
#define fmi3ClockInactive false
#define fmi3FullName(name) name
#ifndef FMI3_Export
#ifdef _WIN32
#define FMI3_Export __declspec(dllexport)
#else
#define FMI3_Export __attribute__((visibility("default")))
#endif
#endif

typedef void *fmi3Instance, *fmi3InstanceEnvironment, *fmi3FMUState;
typedef float fmi3Float32;
typedef double fmi3Float64;
typedef int8_t fmi3Int8;
typedef uint8_t fmi3UInt8, fmi3Byte;
typedef int16_t fmi3Int16;
typedef uint16_t fmi3UInt16;
typedef int32_t fmi3Int32;
typedef uint32_t fmi3UInt32, fmi3ValueReference;
typedef int64_t fmi3Int64;
typedef uint64_t fmi3UInt64;
typedef bool fmi3Boolean, fmi3Clock;
typedef char fmi3Char;
typedef const char *fmi3String;
typedef const uint8_t *fmi3Binary;
typedef enum { fmi3OK, fmi3Warning, fmi3Discard, fmi3Error, fmi3Fatal } fmi3Status;
typedef enum { fmi3Independent, fmi3Constant, fmi3Fixed, fmi3Tunable, fmi3Discrete, fmi3Dependent } fmi3DependencyKind;
typedef enum { fmi3IntervalNotYetKnown, fmi3IntervalUnchanged, fmi3IntervalChanged } fmi3IntervalQualifier;
typedef void (*fmi3LogMessageCallback)(void *, fmi3Status, fmi3String, fmi3String);
typedef void (*fmi3ClockUpdateCallback)(void *);
typedef void (*fmi3IntermediateUpdateCallback)(void *, double, bool, bool, bool, bool, bool *, double *);
typedef void (*fmi3LockPreemptionCallback)(void);
typedef void (*fmi3UnlockPreemptionCallback)(void);

#define ADIOSS_FUNCTION3(result, name, ...) \
    typedef result fmi3##name##TYPE(__VA_ARGS__); \
    FMI3_Export fmi3##name##TYPE fmi3##name;
#define ADIOSS_CALL3(name, ...) ADIOSS_FUNCTION3(fmi3Status, name, __VA_ARGS__)
#define ADIOSS_NEW3(name, ...) \
    ADIOSS_FUNCTION3(void *, Instantiate##name, fmi3String, fmi3String, fmi3String, bool, bool, __VA_ARGS__)
/* A call on a list of value references. */
#define ADIOSS_LIST3(name, ...) ADIOSS_CALL3(name, void *, const uint32_t *, size_t, __VA_ARGS__)
#define ADIOSS_ACCESS3(type) \
    ADIOSS_LIST3(Get##type, fmi3##type *, size_t) \
    ADIOSS_LIST3(Set##type, const fmi3##type *, size_t)

ADIOSS_FUNCTION3(const char *, GetVersion, void)
ADIOSS_NEW3(ModelExchange, void *, fmi3LogMessageCallback)
ADIOSS_NEW3(CoSimulation, bool, bool, const uint32_t *, size_t, void *, fmi3LogMessageCallback, fmi3IntermediateUpdateCallback)
ADIOSS_NEW3(ScheduledExecution, void *, fmi3LogMessageCallback, fmi3ClockUpdateCallback, fmi3LockPreemptionCallback,
            fmi3UnlockPreemptionCallback)
ADIOSS_FUNCTION3(void, FreeInstance, void *)
ADIOSS_CALL3(SetDebugLogging, void *, bool, size_t, const fmi3String *)
ADIOSS_CALL3(EnterInitializationMode, void *, bool, double, double, bool, double)
ADIOSS_CALL3(ExitInitializationMode, void *)
ADIOSS_CALL3(EnterConfigurationMode, void *)
ADIOSS_CALL3(ExitConfigurationMode, void *)
ADIOSS_CALL3(EnterEventMode, void *)
ADIOSS_CALL3(EnterContinuousTimeMode, void *)
ADIOSS_CALL3(EnterStepMode, void *)
ADIOSS_CALL3(Terminate, void *)
ADIOSS_CALL3(Reset, void *)
ADIOSS_ACCESS3(Float32)
ADIOSS_ACCESS3(Float64)
ADIOSS_ACCESS3(Int8)
ADIOSS_ACCESS3(UInt8)
ADIOSS_ACCESS3(Int16)
ADIOSS_ACCESS3(UInt16)
ADIOSS_ACCESS3(Int32)
ADIOSS_ACCESS3(UInt32)
ADIOSS_ACCESS3(Int64)
ADIOSS_ACCESS3(UInt64)
ADIOSS_ACCESS3(Boolean)
ADIOSS_ACCESS3(String)
ADIOSS_LIST3(GetBinary, size_t *, fmi3Binary *, size_t)
ADIOSS_LIST3(SetBinary, const size_t *, const fmi3Binary *, size_t)
ADIOSS_LIST3(GetClock, bool *)
ADIOSS_LIST3(SetClock, const bool *)
ADIOSS_LIST3(GetIntervalDecimal, double *, fmi3IntervalQualifier *)
ADIOSS_LIST3(GetIntervalFraction, uint64_t *, uint64_t *, fmi3IntervalQualifier *)
ADIOSS_LIST3(GetShiftDecimal, double *)
ADIOSS_LIST3(GetShiftFraction, uint64_t *, uint64_t *)
ADIOSS_LIST3(SetIntervalDecimal, const double *)
ADIOSS_LIST3(SetIntervalFraction, const uint64_t *, const uint64_t *)
ADIOSS_LIST3(SetShiftDecimal, const double *)
ADIOSS_LIST3(SetShiftFraction, const uint64_t *, const uint64_t *)
ADIOSS_LIST3(GetDirectionalDerivative, const uint32_t *, size_t, const double *, size_t, double *, size_t)
ADIOSS_LIST3(GetAdjointDerivative, const uint32_t *, size_t, const double *, size_t, double *, size_t)
ADIOSS_LIST3(GetOutputDerivatives, const int32_t *, double *, size_t)
ADIOSS_CALL3(GetNumberOfVariableDependencies, void *, uint32_t, size_t *)
ADIOSS_CALL3(GetVariableDependencies, void *, uint32_t, size_t *, uint32_t *, size_t *, fmi3DependencyKind *, size_t)
ADIOSS_CALL3(GetFMUState, void *, void **)
ADIOSS_CALL3(SetFMUState, void *, void *)
ADIOSS_CALL3(FreeFMUState, void *, void **)
ADIOSS_CALL3(SerializedFMUStateSize, void *, void *, size_t *)
ADIOSS_CALL3(SerializeFMUState, void *, void *, uint8_t *, size_t)
ADIOSS_CALL3(DeserializeFMUState, void *, const uint8_t *, size_t, void **)
ADIOSS_CALL3(EvaluateDiscreteStates, void *)
ADIOSS_CALL3(UpdateDiscreteStates, void *, bool *, bool *, bool *, bool *, bool *, double *)
ADIOSS_CALL3(CompletedIntegratorStep, void *, bool, bool *, bool *)
ADIOSS_CALL3(SetTime, void *, double)
ADIOSS_CALL3(SetContinuousStates, void *, const double *, size_t)
ADIOSS_CALL3(GetContinuousStateDerivatives, void *, double *, size_t)
ADIOSS_CALL3(GetEventIndicators, void *, double *, size_t)
ADIOSS_CALL3(GetContinuousStates, void *, double *, size_t)
ADIOSS_CALL3(GetNominalsOfContinuousStates, void *, double *, size_t)
ADIOSS_CALL3(GetNumberOfEventIndicators, void *, size_t *)
ADIOSS_CALL3(GetNumberOfContinuousStates, void *, size_t *)
ADIOSS_CALL3(DoStep, void *, double, double, bool, bool *, bool *, bool *, double *)
ADIOSS_CALL3(ActivateModelPartition, void *, uint32_t, double)

#ifdef __cplusplus
}
#endif
#endif
