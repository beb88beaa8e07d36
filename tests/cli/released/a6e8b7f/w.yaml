time: {stop: 4, step: 0.5}
coupling: gauss-seidel
modules:
  drive: {map: drive.csv, inputs: [speed]}
  bus: {formulas: {p: drive + aux}, parameters: {aux: 0}}
connections:
  - inputs.speed -> drive.speed
  - drive.p -> bus.drive
scenarios:
  city: {inputs: city.csv}
  road: {inputs: road.csv, parameters: {bus.aux: 5}}
variants:
  eu: {parameters: {bus.aux: 30}}
  us: {}
kpis:
  energy: {value: integral(bus.p), tolerance: 1%}
signals:
  bus.p: {tolerance: 1}
