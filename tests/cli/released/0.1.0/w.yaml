time: {stop: 4, step: 0.1}
modules:
  pump: {fmu: pump.fmu, parameters: {gain: 2}}
  tank: {fmu: tank.fmu}
connections:
  - inputs.demand -> pump.u
  - pump.y -> tank.u
scenarios:
  low: {inputs: low.csv}
  high: {inputs: high.csv}
kpis:
  level: {value: final(tank.y), tolerance: 0.1%, max: 30}
signals:
  tank.y: {tolerance: 0.1, time: 0.2}
