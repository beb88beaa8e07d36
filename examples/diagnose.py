"""Diagnoses the demo's vehicle, and looks at one update's curves. It needs the package and its extra `tables`."""

import adioss

diagnosis = adioss.demo("adioss-demo")
print(diagnosis.culprits, diagnosis.kpi("energy")["shares"])

workflow = adioss.Workflow.load("adioss-demo/workflow.yaml")
reference, updated = adioss.run(workflow), adioss.run(workflow, update="battery")
print((updated.to_pandas()["battery.temp"] - reference.to_pandas()["battery.temp"]).max())

try:
    adioss.compare(reference, updated, tolerance=0.1, signals="battery.temp")
except adioss.GateFailed as failure:
    print(failure)
