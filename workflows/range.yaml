# The range and the acceleration of a small electric car, in three variants. The inverter is a map of its losses.
format: 1
time: {step: 0.2}
coupling: gauss-seidel

modules:
  driver:
    fmu: example:driver-1.0
  motor:
    fmu: example:motor-1.0
    update: {fmu: example:motor-1.1}
  inverter:
    map: maps/inverter-1.csv
    inputs: [speed, torque]
    output: loss
    units: {loss: W}
    update: {map: maps/inverter-2.csv}
  bus:
    formulas: {demand: motor + inverter}
  battery:
    fmu: example:battery-1.0
    parameters: {capacity: 40}
    update: {fmu: example:battery-1.1}
  driveline:
    fmu: example:driveline-1.0
    update: {fmu: example:driveline-1.1}
  glider:
    fmu: example:glider-1.0
    update: {fmu: example:glider-1.1}

connections:
  - inputs.speed -> driver.setpoint
  - glider.speed -> driver.speed
  - driver.accel -> motor.accel
  - driver.brake -> motor.brake
  - driveline.motor_speed -> motor.motor_speed
  - battery.voltage -> motor.voltage
  - driveline.motor_speed -> inverter.speed
  - motor.net_torque -> inverter.torque
  - motor.power_input -> bus.motor
  - inverter.loss -> bus.inverter
  - bus.demand -> battery.demand
  - motor.net_torque -> driveline.net_torque
  - motor.friction_brake -> driveline.friction_brake
  - glider.speed -> driveline.speed
  - driveline.net_tractive_force -> glider.net_tractive_force

scenarios:
  wltc: {inputs: cycles/wltc_3b.csv, repeat: true, until: battery.soc < 0.1, stop: 20000}
  launch: {inputs: cycles/full-throttle.csv, until: glider.speed > 30, stop: 60}

variants:
  light: {parameters: {glider.mass: 1300}}
  standard: {}
  loaded: {parameters: {glider.mass: 1900}}

kpis:
  range: {value: final(glider.position) / 1000, unit: km, scenarios: [wltc], tolerance: 0.1%}
  sprint:
    value: when(glider.speed > 100 / 3.6)
    unit: s
    scenarios: [launch]
    tolerance: 0.05
    max: 12
    by_scenario: {loaded/launch: {max: 14}}
