# Which of six updates to a Modelica model moved its energy? It needs OpenModelica's `omc`.
format: 1
simulator:
  command: [omc, simulate.mos]
  files: [simulate.mos, Car.mo]
  updates: [battery, motor, tyres, body, cooling, lights]
  perturbs: true
kpis:
  energy: {value: final(energy), unit: kWh, tolerance: 0.5%}
signals:
  heating: {tolerance: 0.1}
