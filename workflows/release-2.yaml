# The second release has a heat pump, an inverter and a converter in place of the electronics, two new FMUs, and a
# faster stretch in its cycle.
format: 1
time: {stop: 420, step: 0.1}
coupling: gauss-seidel

modules:
  driver: {fmu: example:driver-1.0}
  motor: {fmu: example:motor-1.0}
  inverter:
    formulas: {loss: 0.02 * abs(power)}
    units: {power: W, loss: W}
  converter:
    formulas: {loss: inverter + 250}
    units: {inverter: W, loss: W}
  heat_pump:
    formulas: {power: demand / 3}
    units: {demand: W, power: W}
    parameters: {demand: 1200}
  bus:
    formulas: {demand: motor + electronics + climate}
    units: {motor: W, electronics: W, climate: W}
  battery: {fmu: example:battery-1.1}
  driveline: {fmu: example:driveline-1.1}
  glider: {fmu: example:glider-1.0}

connections:
  - inputs.speed -> driver.setpoint
  - glider.speed -> driver.speed
  - driver.accel -> motor.accel
  - driver.brake -> motor.brake
  - driveline.motor_speed -> motor.motor_speed
  - battery.voltage -> motor.voltage
  - motor.power_input -> bus.motor
  - motor.power_input -> inverter.power
  - inverter.loss -> converter.inverter
  - converter.loss -> bus.electronics
  - heat_pump.power -> bus.climate
  - bus.demand -> battery.demand
  - motor.net_torque -> driveline.net_torque
  - motor.friction_brake -> driveline.friction_brake
  - glider.speed -> driveline.speed
  - driveline.net_tractive_force -> glider.net_tractive_force

scenarios:
  commute: {inputs: cycles/commute-2.csv}

kpis:
  energy: {value: final(battery.energy), unit: kWh, tolerance: 1%, better: lower}
  peak_temp: {value: max(battery.temp), unit: degC, tolerance: 0.1}
