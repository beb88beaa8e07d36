package Thermostat "A room under on-off control, with a nonlinear radiator"
  model Switch
    input Real temperature(start = 20);
    output Real demand;
    Boolean on(start = true, fixed = true);
  equation
    on = temperature < 19.5 or pre(on) and temperature < 20.5;
    demand = if on then 1 else 0;
  end Switch;

  model Radiator
    input Real demand(start = 0);
    output Real heat(start = 0, fixed = true);
    parameter Real power = 2000;
  equation
    4 * der(heat) = power * demand - heat;
  end Radiator;

  model Room
    input Real heat(start = 0);
    output Real temperature(start = 20, fixed = true);
    Real wall(start = 14, fixed = true);
  equation
    8000 * der(temperature) = heat - 90 * (temperature - wall) * sqrt(1 + abs(temperature - wall) / 10);
    9000 * der(wall) = 90 * (temperature - wall) - 60 * (wall - 2 - 4 * sin(time / 37));
  end Room;
end Thermostat;
