uint32 episode
string mode          # disarmed, control, probing, homing, exciting, braking or tripped
string reason        # why it tripped or disarmed, or what keeps it from being armed
bool holding         # though disarmed or tripped, it still drives, since the plant would not stay by itself
uint32 overruled     # ticks since arming in which it braked in place of a command
float64[] responses  # for each input, what the pulses measured: push, damping, delay and breakaway
