model Car "An electric car in one piece. Each Boolean switches one part to its new version"
  parameter Boolean battery = false, motor = false, tyres = false, body = false, cooling = false, lights = false;
  parameter Integer seed = 0 "Other than 0, it moves the speed slightly";

  parameter Real mass(unit = "kg") = 1600;
  parameter Real rolling = if tyres then 0.0108 else 0.01;
  parameter Real dragArea(unit = "m2") = if body then 0.6001 else 0.6;
  parameter Real efficiency = if motor then 0.88 else 0.9;
  parameter Real resistance(unit = "Ohm") = if battery then 0.0802 else 0.08;
  parameter Real conductance(unit = "W/K") = if cooling then 40.1 else 40;
  parameter Real auxiliaries(unit = "W") = if lights then 299 else 300;

  Real speed(unit = "m/s") = 15 * (1 + 1e-3 * sin(seed)) * (1 - cos(time / 20));
  Real wheelPower(unit = "W") = speed * (mass * der(speed) + rolling * mass * 9.81 + 0.6 * dragArea * speed ^ 2);
  Real motorPower(unit = "W") = if wheelPower > 0 then wheelPower / efficiency else wheelPower * efficiency;
  Real current(unit = "A") = (motorPower + auxiliaries) / 360;
  Real energy(unit = "J", start = 0, fixed = true) "Taken from the battery";
  Real heating(unit = "K", start = 0, fixed = true) "Of the battery";
equation
  der(energy) = 360 * current + resistance * current ^ 2;
  2e4 * der(heating) = resistance * current ^ 2 - conductance * heating;
end Car;
