"""Diagnoses the demo's vehicle, looks at its curves, and sweeps a parameter. It needs the package's extra `tables`."""

import adioss

diagnosis = adioss.demo("adioss-demo", tables=True)
print(diagnosis.culprits, diagnosis.modules["battery"].status, diagnosis.kpi("energy").shares)
print((diagnosis.table("updated")["battery.temp"] - diagnosis.table("reference")["battery.temp"]).max())

workflow = adioss.Workflow.load("adioss-demo/workflow.yaml")
try:
    adioss.compare(adioss.run(workflow), adioss.run(workflow, update="battery"), tolerance=0.1, signals="battery.temp")
except adioss.GateFailed as failure:
    print(failure)

print(adioss.sweep(workflow, {"glider.mass": [1300, 1600, 1900]}))
