# The first release of a vehicle. One module stands for all of its power electronics.
format: 1
time: {stop: 420, step: 0.1}
coupling: gauss-seidel

modules:
  driver: {fmu: example:driver-1.0}
  motor: {fmu: example:motor-1.0}
  electronics:
    formulas: {loss: 0.05 * abs(power) + 300}
    units: {power: W, loss: W}
  bus:
    formulas: {demand: motor + electronics + climate}
    units: {motor: W, electronics: W, climate: W}
    parameters: {climate: 0}
  battery: {fmu: example:battery-1.0}
  driveline: {fmu: example:driveline-1.0}
  glider: {fmu: example:glider-1.0}

connections:
  - inputs.speed -> driver.setpoint
  - glider.speed -> driver.speed
  - driver.accel -> motor.accel
  - driver.brake -> motor.brake
  - driveline.motor_speed -> motor.motor_speed
  - battery.voltage -> motor.voltage
  - motor.power_input -> bus.motor
  - motor.power_input -> electronics.power
  - electronics.loss -> bus.electronics
  - bus.demand -> battery.demand
  - motor.net_torque -> driveline.net_torque
  - motor.friction_brake -> driveline.friction_brake
  - glider.speed -> driveline.speed
  - driveline.net_tractive_force -> glider.net_tractive_force

scenarios:
  commute: {inputs: cycles/commute-1.csv}

kpis:
  energy: {value: final(battery.energy), unit: kWh, tolerance: 1%, better: lower}
  peak_temp: {value: max(battery.temp), unit: degC, tolerance: 0.1}
